package kernel

//go:generate go run -C asmgen . -out ../avx2_gen_amd64.s -table ../avx2_gen_amd64.go

package kernel

//go:generate go run -C asmgen . -out ../avx2_gen_amd64.s -table ../avx2_gen_amd64.go
//go:generate go run -C asmgen . -avx512 -out ../avx512_gen_amd64.s -table ../avx512_gen_amd64.go

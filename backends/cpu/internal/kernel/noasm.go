//go:build !amd64 || noasm

package kernel

func (*Table) addAssembly() {}

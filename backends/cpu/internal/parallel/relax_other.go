//go:build !amd64 || noasm

package parallel

const relaxCost = 1

func relax() {}

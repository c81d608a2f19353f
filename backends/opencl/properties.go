package opencl

// Constants of cl.h that tell a CPU's way of working from a GPU's.
const (
	clDeviceLocalMemType           = 0x1022
	clDeviceNativeVectorWidthFloat = 0x103A
	// clGlobal is the type of local memory that is only a part of global memory.
	clGlobal = 2
)

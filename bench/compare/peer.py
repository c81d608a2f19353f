"""Times cases in PyTorch or CLBlast for bench/compare: a line of JSON in, a line out."""

import ctypes
import json
import random
import sys
import time
from array import array
from ctypes import byref, c_float, c_size_t, c_uint, c_uint64, c_void_p


def pytorch(request):
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    device, dtype = request["Device"], getattr(torch, request["DType"])

    def captured(work):
        work()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            work()
        return graph

    names = {"torch": torch, "F": torch.nn.functional, "captured": captured}
    for name, shape in zip("abcdefgh", request["Shapes"]):
        if dtype.is_floating_point:
            names[name] = torch.randn(shape, dtype=dtype, device=device)
        else:
            names[name] = torch.randint(1, 100, shape, dtype=dtype, device=device)
    setup, _, operation = request["Code"].rpartition("; ")
    # The loop is compiled with the operation, so that no call is timed besides its own.
    exec(f"{setup}\ndef repeat(runs):\n    for _ in range(runs): {operation}", names)

    def run(runs):
        names["repeat"](runs)
        if device != "cpu":
            torch.cuda.synchronize(device)

    return run


def opencl_device(cl, wanted):
    platforms, devices, count = (c_void_p * 16)(), (c_void_p * 16)(), c_uint()
    cl.clGetPlatformIDs(16, platforms, byref(count))
    for platform in platforms[: count.value]:
        if cl.clGetDeviceIDs(c_void_p(platform), c_uint64(0xFFFFFFFF), 16, devices, byref(count)):
            continue
        for device in map(c_void_p, devices[: count.value]):
            name = ctypes.create_string_buffer(1024)
            cl.clGetDeviceInfo(device, 0x102B, c_size_t(1024), name, None)  # CL_DEVICE_NAME
            if name.value.decode().strip() == wanted:
                return device
    raise LookupError(f"no OpenCL device is named {wanted}")


def clblast(request):
    cl, library = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
    cl.clCreateContext.restype = cl.clCreateCommandQueue.restype = cl.clCreateBuffer.restype = c_void_p
    device = opencl_device(cl, request["DeviceName"])
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))
    (m, k), (_, n) = request["Shapes"]
    noise = array("f", (random.gauss(0, 1) for _ in range(100003)))

    def matrix(rows, cols):
        data = (noise * (rows * cols // len(noise) + 1)).tobytes()
        flags = c_uint64(1 | 32)  # CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR
        return c_void_p(cl.clCreateBuffer(context, flags, c_size_t(4 * rows * cols), data, None)), c_size_t(0), c_size_t(cols)

    row_major, plain = 101, 111
    arguments = (row_major, plain, plain, c_size_t(m), c_size_t(n), c_size_t(k), c_float(1),
                 *matrix(m, k), *matrix(k, n), c_float(0), *matrix(m, n), byref(queue), None)

    def run(runs):
        for _ in range(runs):
            if status := library.CLBlastSgemm(*arguments):
                raise RuntimeError(f"CLBlastSgemm returned {status}")
        cl.clFinish(queue)

    return run


for line in sys.stdin:
    request = json.loads(line)
    try:
        if request["Peer"]:
            run = None  # frees the last case's inputs first
            run = {"pytorch": pytorch, "clblast": clblast}[request["Peer"]](request)
        start = time.perf_counter_ns()
        run(request["Runs"] or 1)
        reply = {"Nanoseconds": time.perf_counter_ns() - start}
    except Exception as error:
        reply = {"Error": repr(error)}
    print(json.dumps(reply), flush=True)

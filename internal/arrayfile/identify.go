package arrayfile

import "bytes"

// Kind is a file format, in words that can follow "it is".
type Kind string

// The formats that the library reads.
const (
	NPY         Kind = "a .npy file"
	Zip         Kind = "a zip archive, such as a .npz file or a PyTorch checkpoint"
	Safetensors Kind = "a safetensors file"
)

// NPYMagic starts every .npy file.
const NPYMagic = "\x93NUMPY"

// SignatureBytes is how much of a file Identify can use.
const SignatureBytes = 16

// Identify tells a file's format from its start, also for the files that get mistaken for arrays.
func Identify(start []byte) Kind {
	has := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	switch {
	case len(start) == 0:
		return "empty"
	case has(NPYMagic):
		return NPY
	case has("PK\x03\x04"), has("PK\x05\x06"):
		return Zip
	case len(start) > 8 && bytes.HasPrefix(start[4:], []byte("\x00\x00\x00\x00{")):
		return Safetensors
	case has("\x80\x02"), has("\x80\x03"), has("\x80\x04"), has("\x80\x05"):
		return "a Python pickle, which is never read because it can run code"
	case has("\x1f\x8b"):
		return "compressed with gzip; decompress it first"
	case has("version "):
		return "a Git LFS pointer; fetch the file with git lfs pull"
	case has("<"):
		return "a web page"
	}
	return "in an unknown format"
}

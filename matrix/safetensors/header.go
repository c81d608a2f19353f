package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
)

const (
	// lengthBytes hold the size of the JSON header that follows them.
	lengthBytes = 8
	// maxHeader is the format's own limit.
	maxHeader   = 100_000_000
	metadataKey = "__metadata__"
)

type namedType struct {
	name  string
	dtype device.DType
}

// types are in the order that tensors are written. With the widest first, every one is aligned.
var types = []namedType{
	{"U64", device.Uint64}, {"I64", device.Int64}, {"F64", device.Float64},
	{"F32", device.Float32}, {"U32", device.Uint32}, {"I32", device.Int32},
	{"BF16", device.BFloat16}, {"F16", device.Float16}, {"U16", device.Uint16}, {"I16", device.Int16},
	{"I8", device.Int8}, {"U8", device.Uint8}, {"BOOL", device.Bool},
}

// entry is a tensor as the header has it. Offsets count from the end of the header.
type entry struct {
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// header fails for a tensor that the format allows but no matrix can hold.
func (e entry) header() (Header, error) {
	i := slices.IndexFunc(types, func(t namedType) bool { return t.name == e.DType })
	if i < 0 {
		return Header{}, device.Errorf(device.ErrDType, "it holds %.40q, which no matrix can", e.DType)
	}
	if err := device.CheckShape(e.Shape); err != nil {
		return Header{}, err
	}
	return Header{types[i].dtype, slices.Clone(e.Shape)}, nil
}

func (f *File) readHeader(size int64) error {
	start, err := arrayfile.Start(f.source, size)
	if err != nil {
		return err
	}
	if kind := arrayfile.Identify(start); kind != arrayfile.Safetensors {
		return arrayfile.Invalid("not a safetensors file: it is %s", kind)
	}
	length := int64(binary.LittleEndian.Uint64(start))
	switch f.dataStart = lengthBytes + length; {
	case length > maxHeader:
		return arrayfile.Invalid("a header of %d bytes, where the limit is %d", length, maxHeader)
	case f.dataStart > size:
		return arrayfile.Invalid("truncated: the header takes %d bytes, and the file has %d", f.dataStart, size)
	}
	text := make([]byte, length)
	if err := arrayfile.ReadFull(io.NewSectionReader(f.source, lengthBytes, length), text, "header"); err != nil {
		return err
	}
	if err := f.parse(text); err != nil {
		return arrayfile.Invalid("the header is malformed: %.300v", err)
	}
	return f.checkOffsets(size - f.dataStart)
}

// parse relies on package json to refuse repeated keys, and text that is not UTF-8.
func (f *File) parse(text []byte) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(text, &members); err != nil {
		return fmt.Errorf("it is not JSON as the format needs: %w", err)
	}
	f.entries = make(map[string]entry)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if err := f.parseValue(name, members[name]); err != nil {
			return fmt.Errorf("%.100q: %w", name, err)
		}
	}
	return nil
}

func (f *File) parseValue(name string, value jsontext.Value) error {
	if name == metadataKey {
		return json.Unmarshal(value, &f.metadata)
	}
	var e entry
	err := json.Unmarshal(value, &e)
	if err == nil && (e.DType == "" || e.Shape == nil || len(e.Offsets) != 2) {
		return errors.New("it needs a dtype, a shape and two data_offsets")
	}
	f.entries[name] = e
	return err
}

// checkOffsets requires the tensors to cover the data exactly, as the format does.
func (f *File) checkOffsets(size int64) error {
	names := slices.SortedFunc(maps.Keys(f.entries), func(a, b string) int {
		return cmp.Or(slices.Compare(f.entries[a].Offsets, f.entries[b].Offsets), cmp.Compare(a, b))
	})
	var covered int64
	for _, name := range names {
		e := f.entries[name]
		begin, end := e.Offsets[0], e.Offsets[1]
		if begin != covered || end < begin {
			return arrayfile.Invalid("%q lies at bytes %d to %d, and the tensors before it end at %d", name, begin, end, covered)
		}
		if h, err := e.header(); err == nil {
			if want, err := arrayfile.Bytes(h.DType, h.Shape); err != nil || want != end-begin {
				return arrayfile.Invalid("%q has %d bytes, which is not the size of %v %v", name, end-begin, h.DType, h.Shape)
			}
		}
		covered = end
	}
	switch {
	case covered > size:
		return arrayfile.Invalid("truncated: the tensors take %d bytes, and only %d are there", covered, size)
	case covered < size:
		return arrayfile.Invalid("%d bytes follow the last tensor", size-covered)
	}
	return nil
}

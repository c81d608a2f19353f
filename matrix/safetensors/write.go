package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json/v2"
	"io"
	"maps"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
	"github.com/orthant-go/orthant/internal/atomicfile"
	"github.com/orthant-go/orthant/matrix"
)

// Write writes tensors, which may be any views, with metadata, which may be nil.
// The same arguments always give the same bytes.
func Write(w io.Writer, tensors map[string]matrix.Any, metadata map[string]string) error {
	header, order, err := encodeHeader(tensors, metadata)
	if err = cmp.Or(err, arrayfile.CheckStream(w)); err != nil {
		return arrayfile.At("", err)
	}
	_, err = w.Write(header)
	for i := 0; i < len(order) && err == nil; i++ {
		err = arrayfile.Write(w, tensors[order[i]])
	}
	return err
}

// Save is [Write] to a path. If it fails or is interrupted, any file at path stays as it was.
func Save(path string, tensors map[string]matrix.Any, metadata map[string]string) error {
	return atomicfile.Write(path, func(file *os.File) error { return Write(file, tensors, metadata) })
}

// encodeHeader returns what precedes the data, and the order of the tensors in that.
func encodeHeader(tensors map[string]matrix.Any, metadata map[string]string) (header []byte, order []string, err error) {
	sizes := make(map[string]int64)
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		if sizes[name], err = arrayfile.Size(tensors[name]); err == nil && (name == metadataKey || !utf8.ValidString(name)) {
			err = device.Errorf(device.ErrArgument, "a name must be UTF-8, and not %s", metadataKey)
		}
		if err != nil {
			return nil, nil, arrayfile.At(arrayfile.Entry("", name), err)
		}
	}
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, nil, device.Errorf(device.ErrArgument, "the metadata at %q is not UTF-8", key)
		}
	}
	typeOf := func(name string) int {
		return slices.IndexFunc(types, func(t namedType) bool { return t.dtype == tensors[name].DType() })
	}
	order = slices.SortedFunc(maps.Keys(tensors), func(a, b string) int { return cmp.Or(typeOf(a)-typeOf(b), cmp.Compare(a, b)) })

	var members [][]byte
	if len(metadata) > 0 {
		members = append(members, member(metadataKey, metadata))
	}
	var offset int64
	for _, name := range order {
		members = append(members, member(name, entry{types[typeOf(name)].name, tensors[name].Shape(), []int64{offset, offset + sizes[name]}}))
		offset += sizes[name]
	}
	text := slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
	text = append(text, bytes.Repeat([]byte(" "), -len(text)&7)...)
	if len(text) > maxHeader {
		return nil, nil, device.Errorf(device.ErrArgument, "the names and metadata take %d bytes, where the limit is %d", len(text), maxHeader)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), order, nil
}

// member encodes one key and value of a JSON object.
func member[V entry | map[string]string](key string, value V) []byte {
	object, _ := json.Marshal(map[string]V{key: value}, json.Deterministic(true)) // strings and integers cannot fail
	return object[1 : len(object)-1]
}

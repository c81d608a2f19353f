package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/orthant-go/orthant/device"
	"github.com/orthant-go/orthant/internal/arrayfile"
	"github.com/orthant-go/orthant/matrix"
)

// Header describes a stored array.
type Header struct {
	DType device.DType
	Shape []int
	// BigEndian and ColumnMajor, which NumPy calls Fortran order, say how the file
	// holds the elements. They make no difference to the matrix that is read.
	BigEndian, ColumnMajor bool
}

// maxHeader is the most that version 1 can hold. Only structured types need more.
const maxHeader = 1<<16 - 1

// typeCodes are NumPy's names, less the byte order.
var typeCodes = [device.NumDTypes]string{
	device.Bool: "b1", device.Float16: "f2", device.Float32: "f4", device.Float64: "f8",
	device.Int8: "i1", device.Int16: "i2", device.Int32: "i4", device.Int64: "i8",
	device.Uint8: "u1", device.Uint16: "u2", device.Uint32: "u4", device.Uint64: "u8",
}

// errNoArray is the end of a stream, between arrays.
var errNoArray = fmt.Errorf("%w: %w", ErrFormat, io.EOF)

func readHeader(r io.Reader) (Header, error) {
	if err := arrayfile.CheckStream(r); err != nil {
		return Header{}, err
	}
	// The magic string, the version and a length of 2 or 4 bytes.
	var start [12]byte
	n, err := io.ReadFull(r, start[:10])
	switch kind := arrayfile.Identify(start[:n]); {
	case errors.Is(err, io.EOF):
		return Header{}, device.Errorf(errNoArray, "it is empty")
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return Header{}, err
	case kind != arrayfile.NPY:
		return Header{}, arrayfile.Invalid("not a .npy file: it is %s", kind)
	case err != nil:
		return Header{}, arrayfile.Invalid("truncated: it ends inside the header")
	}
	major, minor := start[6], start[7]
	if major < 1 || major > 3 || minor != 0 {
		return Header{}, arrayfile.Invalid("format version %d.%d, where 1.0 to 3.0 are known", major, minor)
	}
	if major > 1 {
		if err := arrayfile.ReadFull(r, start[10:], "header"); err != nil {
			return Header{}, err
		}
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > maxHeader {
		return Header{}, arrayfile.Invalid("a header of %d bytes, where the limit is %d", length, maxHeader)
	}
	text := make([]byte, length)
	if err := arrayfile.ReadFull(r, text, "header"); err != nil {
		return Header{}, err
	}
	return parseHeader(string(text))
}

// field matches an entry of a Python dictionary. Of a list, it matches only the bracket.
var field = regexp.MustCompile(`^\s*u?['"](\w+)['"]\s*:\s*(?:u?('[^']*'|"[^"]*"|\w+|\([^()]*\))\s*[,}]|\[)`)

func parseHeader(text string) (h Header, err error) {
	malformed := arrayfile.Invalid("the header is not a line with a dictionary of descr, fortran_order and shape: %.200q", text)
	// A file whose line endings were translated has lost its place, and its newline.
	rest, isDictionary := strings.CutPrefix(strings.TrimSpace(text), "{")
	if !isDictionary || !strings.HasSuffix(rest, "}") || !strings.HasSuffix(text, "\n") {
		return Header{}, malformed
	}
	fields := make(map[string]string)
	for rest != "" && strings.TrimSpace(rest) != "}" {
		match := field.FindStringSubmatch(rest)
		switch {
		case match != nil && match[1] == "descr" && match[2] == "":
			return Header{}, device.Errorf(device.ErrDType, "it holds a structured type; save each field as an array of its own")
		case match == nil || fields[match[1]] != "":
			return Header{}, malformed
		}
		fields[match[1]], rest = match[2], rest[len(match[0]):]
	}
	order := fields["fortran_order"]
	if len(fields) != 3 || fields["descr"] == "" || order != "True" && order != "False" || !strings.HasPrefix(fields["shape"], "(") {
		return Header{}, malformed
	}
	h.ColumnMajor = order == "True"
	if h.DType, h.BigEndian, err = parseType(strings.Trim(fields["descr"], `'"`)); err != nil {
		return Header{}, err
	}
	if h.Shape, err = parseShape(fields["shape"]); err != nil {
		return Header{}, err
	}
	return h, nil
}

func parseType(descr string) (dtype device.DType, bigEndian bool, err error) {
	code := strings.TrimLeft(descr, "<>|=")
	for dtype := range device.NumDTypes {
		if code != "" && code == typeCodes[dtype] || code == "?" {
			return dtype, dtype.Size() > 1 && (descr[0] == '>' || descr[0] != '<' && cpu.IsBigEndian), nil
		}
	}
	kinds := map[string]string{
		"O": "pickled Python objects, which are never read because they can run code",
		"c": "complex numbers", "U": "text", "S": "text", "M": "dates", "m": "durations", "V": "raw bytes",
	}
	if kind, ok := kinds[code[:min(len(code), 1)]]; ok {
		return 0, false, device.Errorf(device.ErrDType, "it holds %.40q: %s", descr, kind)
	}
	return 0, false, device.Errorf(device.ErrDType, "it holds %.40q, which no matrix can", descr)
}

func parseShape(tuple string) ([]int, error) {
	shape := []int{}
	for item := range strings.FieldsFuncSeq(tuple[1:len(tuple)-1], func(r rune) bool { return r == ',' || r <= ' ' }) {
		size, err := strconv.Atoi(strings.TrimSuffix(item, "L")) // as Python 2 wrote long integers
		if err != nil {
			return nil, arrayfile.Invalid("the shape has a size of %.40q", item)
		}
		shape = append(shape, size)
	}
	return shape, device.CheckShape(shape)
}

// encodeHeader returns the bytes that numpy.save would put before m's elements.
func encodeHeader(m matrix.Any) ([]byte, error) {
	if _, err := arrayfile.Size(m); err != nil {
		return nil, err
	}
	dtype, order := m.DType(), "<"
	if typeCodes[dtype] == "" {
		return nil, device.Errorf(device.ErrDType, "NumPy has no %v; Cast to float32, or use safetensors", dtype)
	}
	if dtype.Size() == 1 {
		order = "|"
	}
	sizes := strings.Fields(strings.Trim(fmt.Sprint(m.Shape()), "[]"))
	tuple, spare := strings.Join(sizes, ", "), 0
	if len(sizes) == 1 {
		tuple += ","
	}
	if len(sizes) > 0 {
		spare = 21 - len(sizes[0]) // lets other programs append rows in place
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }%*s", order, typeCodes[dtype], tuple, spare, "")
	const prefix, alignment = 10, 64
	text += strings.Repeat(" ", alignment-(prefix+len(text)+1)%alignment) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(arrayfile.NPYMagic+"\x01\x00"), uint16(len(text)))
	return append(header, text...), nil
}

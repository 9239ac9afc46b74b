// Package wire checks the shape of a message before a decoder sees it.
//
// The msgpack library believes the lengths it reads: eight bytes can make it
// ask for 128 GiB, which no recover can catch. Such a message would stay in the
// log and kill every restart and every replay.
package wire

import (
	"errors"
	"fmt"
)

const maxDepth = 16

var (
	errTruncated = errors.New("a length reaches past the end of the message")
	errTooDeep   = fmt.Errorf("values are nested more than %d deep", maxDepth)
)

type shape int

const (
	scalar shape = iota
	text
	array
	object
)

// A header is the start of a value. Size bytes or, in an array or object,
// that many values follow it.
type header struct {
	shape shape
	size  uint64
}

// Check reports whether data is exactly one msgpack value that is safe to decode.
func Check(data []byte) error {
	rest, err := skip(data, 0)
	return verdict(rest, err)
}

func verdict(rest []byte, err error) error {
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes follow the first value", len(rest))
	}
	if err != nil {
		return fmt.Errorf("neither JSON nor valid msgpack: %w", err)
	}
	return nil
}

// Split checks data and returns the items of an array, or else the one value.
func Split(data []byte, limit int) ([][]byte, error) {
	h, rest, err := readHeader(data)
	if err != nil || h.shape != array {
		return [][]byte{data}, Check(data)
	}
	if h.size > uint64(limit) {
		return nil, errBatch(limit)
	}
	items := make([][]byte, h.size)
	for i := 0; i < len(items) && err == nil; i++ {
		start := rest
		rest, err = skip(start, 1)
		items[i] = start[:len(start)-len(rest)]
	}
	return items, verdict(rest, err)
}

func errBatch(limit int) error { return fmt.Errorf("the batch has more than %d events", limit) }

// TextField returns the text under key in a checked object, and whether data is an object.
func TextField(data []byte, key string) (value []byte, isObject bool) {
	h, rest, err := readHeader(data)
	if err != nil || h.shape != object {
		return nil, false
	}
	for range h.size / 2 {
		found := string(textAt(rest)) == key
		rest, _ = skip(rest, 0)
		if found {
			return textAt(rest), true
		}
		rest, _ = skip(rest, 0)
	}
	return nil, true
}

func textAt(data []byte) []byte {
	if h, rest, err := readHeader(data); err == nil && h.shape == text {
		return rest[:h.size]
	}
	return nil
}

// skip returns what follows the first value.
func skip(data []byte, depth int) ([]byte, error) {
	h, rest, err := readHeader(data)
	switch {
	case err != nil:
		return nil, err
	case h.shape == scalar || h.shape == text:
		return rest[h.size:], nil
	case depth == maxDepth:
		return nil, errTooDeep
	}
	for i := uint64(0); i < h.size && err == nil; i++ {
		rest, err = skip(rest, depth+1)
	}
	return rest, err
}

func readHeader(data []byte) (h header, rest []byte, err error) {
	if len(data) == 0 {
		return h, nil, errTruncated
	}
	code, rest := data[0], data[1:]
	width := 0 // of a length that follows the code
	switch {
	case code <= 0x7f || code >= 0xe0 || code == 0xc0 || code == 0xc2 || code == 0xc3: // small integers, nil, booleans
	case code <= 0x8f:
		h = header{object, uint64(code & 0x0f)}
	case code <= 0x9f:
		h = header{array, uint64(code & 0x0f)}
	case code <= 0xbf:
		h = header{text, uint64(code & 0x1f)}
	case code >= 0xc4 && code <= 0xc6: // binary
		width = 1 << (code - 0xc4)
	case code == 0xca || code == 0xcb: // floating point
		h.size = 4 << (code - 0xca)
	case code >= 0xcc && code <= 0xd3: // integers
		h.size = 1 << (code & 3)
	case code >= 0xd9 && code <= 0xdb:
		h.shape, width = text, 1<<(code-0xd9)
	case code == 0xdc || code == 0xdd:
		h.shape, width = array, 2<<(code-0xdc)
	case code == 0xde || code == 0xdf:
		h.shape, width = object, 2<<(code-0xde)
	default:
		return h, nil, fmt.Errorf("type 0x%x is an extension or unused; times are integers of nanoseconds", code)
	}
	if len(rest) < width {
		return h, nil, errTruncated
	}
	for _, b := range rest[:width] {
		h.size = h.size<<8 | uint64(b)
	}
	if h.shape == object {
		h.size *= 2
	}
	// Every value takes at least a byte, so this bounds arrays and objects too.
	if rest = rest[width:]; h.size > uint64(len(rest)) {
		return h, nil, errTruncated
	}
	return h, rest, nil
}

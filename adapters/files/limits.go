package files

import (
	"bytes"
	"fmt"
)

// The limits keep any input, however it was made, within 1 GiB of memory.
const (
	maxFileBytes    = 256 << 20 // after decompression; recordings have no such limit
	maxObjectBytes  = 2 << 20   // etcd stores no object over 1.5 MiB
	maxObjects      = 500_000
	maxObjectValues = 200_000 // in one object, with its aliases expanded
	maxValues       = 4_000_000
	// The YAML parser builds every node before any is read, so its work is bounded beforehand, by punctuation.
	maxPieceMarks = 200_000
	maxMarks      = 10_000_000
)

var (
	errFileTooLarge   = fmt.Errorf("the file holds over %d MiB, which is the limit: dump one namespace at a time", maxFileBytes>>20)
	errObjectTooLarge = fmt.Errorf("this object is over %d MiB long, which is the limit", maxObjectBytes>>20)
	errTooManyObjects = fmt.Errorf("the input holds over %d objects, which is the limit", maxObjects)
	errObjectTooFull  = fmt.Errorf("this object holds over %d values once its aliases are expanded, which is the limit", maxObjectValues)
	errObjectTooDense = fmt.Errorf("this object has over %d lines and list items, which is the limit", maxPieceMarks)
	errTooMuchYAML    = fmt.Errorf("the input has over %d lines and list items of YAML, which is the limit: dump it as JSON", maxMarks)
	errTooManyValues  = fmt.Errorf("the input holds over %d values, which is the limit: dump one namespace at a time", maxValues)
)

// A budget counts what one call of Load has read.
type budget struct{ objects, values, objectValues, marks int }

func (b *budget) beginObject() error {
	b.objectValues = 0
	if b.objects++; b.objects > maxObjects {
		return errTooManyObjects
	}
	return nil
}

func (b *budget) chargeYAML(p piece) error {
	if b.marks += p.marks(); b.marks > maxMarks {
		return errTooMuchYAML
	}
	return nil
}

// marks counts the characters that can open a YAML node.
func (p piece) marks() int {
	n := 0
	for _, mark := range []string{"\n", "\r", ",", "[", "{", "- ", "? "} {
		n += bytes.Count(p.text, []byte(mark))
	}
	return n - bytes.Count(p.text, []byte("\r\n"))
}

// checkSize says why a piece cannot be parsed whole, if so.
func (p piece) checkSize() error {
	switch {
	case len(p.text) > maxObjectBytes:
		return errObjectTooLarge
	case p.marks() > maxPieceMarks:
		return errObjectTooDense
	}
	return nil
}

func (b *budget) charge(values int) error {
	b.values += values
	b.objectValues += values
	switch {
	case b.objectValues > maxObjectValues:
		return errObjectTooFull
	case b.values > maxValues:
		return errTooManyValues
	}
	return nil
}

package files

import "fmt"

// The limits keep any input, however it was made, within 1 GiB of memory.
const (
	maxFileBytes    = 256 << 20 // after decompression; recordings have no such limit
	maxObjectBytes  = 2 << 20   // etcd stores no object over 1.5 MiB
	maxObjects      = 500_000
	maxObjectValues = 200_000 // in one object, with its aliases expanded
	maxValues       = 8_000_000
)

var (
	errFileTooLarge   = fmt.Errorf("the file holds over %d MiB, which is the limit: dump one namespace at a time", maxFileBytes>>20)
	errObjectTooLarge = fmt.Errorf("this object is over %d MiB long, which is the limit", maxObjectBytes>>20)
	errTooManyObjects = fmt.Errorf("the input holds over %d objects, which is the limit", maxObjects)
	errObjectTooFull  = fmt.Errorf("this object holds over %d values once its aliases are expanded, which is the limit", maxObjectValues)
	errTooManyValues  = fmt.Errorf("the input holds over %d values, which is the limit: dump one namespace at a time", maxValues)
)

// A budget counts what one call of Load has read.
type budget struct{ objects, values, objectValues int }

func (b *budget) beginObject() error {
	b.objectValues = 0
	if b.objects++; b.objects > maxObjects {
		return errTooManyObjects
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

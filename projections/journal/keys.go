package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// The first byte of a key names its table. Numbers are big-endian in keys, so
// that they sort, and varints in values.
const (
	decisionTable = 'd' // decision ID → record, index
	runTable      = 'e' // last sequence number of a run → its messages
	historyTable  = 'h' // base name, namespace, record → places
	snapshotTable = 'p' // record → work, count of chunks
	recordTable   = 'r' // record → work, stored bytes
	chunkTable    = 's' // record, index → part of a snapshot
	timeTable     = 't' // wall time → record
)

var (
	formatKey = []byte("!format")
	headKey   = []byte("!head")
)

func key(table byte, numbers ...uint64) []byte {
	k := append(make([]byte, 0, 1+8*len(numbers)), table)
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, n)
	}
	return k
}

// timeKey flips the sign bit, so that times before 1970 sort first.
func timeKey(t events.Time) []byte { return key(timeTable, uint64(t)^1<<63) }

// historyPrefix puts the part of a name after its last slash first, so that the
// history index also finds a name without its namespace.
func historyPrefix(buf []byte, name string) []byte {
	namespace, base := splitBase(name)
	return appendText(basePrefix(buf, base), namespace)
}

func basePrefix(buf []byte, base string) []byte { return appendText(append(buf, historyTable), base) }

func splitBase(name string) (throughSlash, base string) {
	i := strings.LastIndexByte(name, '/') + 1
	return name[:i], name[i:]
}

// numberIn returns the number that ends a key.
func numberIn(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// justAfter returns the least key above k.
func justAfter(k []byte) []byte { return append(bytes.Clone(k), 0) }

// afterAll returns the least key above all that start with prefix.
func afterAll(prefix []byte) []byte {
	end := bytes.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

func appendNumbers(buf []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		buf = binary.AppendUvarint(buf, n)
	}
	return buf
}

func appendText[T ~string | ~[]byte](buf []byte, text T) []byte {
	return append(appendNumbers(buf, uint64(len(text))), text...)
}

// fields reads what appendNumbers and appendText wrote. After a fault it
// returns zeros, so that callers check once.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) number() uint64 {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.fail()
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) text() []byte {
	size := f.number()
	if size > uint64(len(f.rest)) {
		f.fail()
		return nil
	}
	text := f.rest[:size:size]
	f.rest = f.rest[size:]
	return text
}

func (f *fields) fail() { f.rest, f.err = nil, fmt.Errorf("%w: a value is cut short", ErrCorrupt) }

// A head is where the journal stands. It is written with each record.
type head struct {
	first, last uint64
	// work counts the records, events and decisions so far: the cost of folding them.
	work uint64
	wall events.Time
	hash []byte
}

func (h *head) encode() []byte {
	return append(appendNumbers(nil, h.first, h.last, h.work, uint64(h.wall)), h.hash...)
}

func decodeHead(value []byte) (*head, error) {
	f := fields{rest: value}
	h := &head{first: f.number(), last: f.number(), work: f.number(), wall: events.Time(f.number())}
	h.hash = f.rest
	return h, f.err
}

func encodeRun(run []events.Message) []byte {
	size := 0
	for _, m := range run {
		size += 4*binary.MaxVarintLen64 + len(m.Class) + len(m.Data)
	}
	value := make([]byte, 0, size)
	for _, m := range run {
		value = appendText(appendText(appendNumbers(value, m.Seq, uint64(m.At)), m.Class), m.Data)
	}
	return value
}

func decodeRun(value []byte) ([]events.Message, error) {
	var run []events.Message
	f := fields{rest: value}
	for len(f.rest) > 0 {
		run = append(run, events.Message{Seq: f.number(), At: events.Time(f.number()), Class: events.Class(f.text()), Data: f.text()})
	}
	return run, f.err
}

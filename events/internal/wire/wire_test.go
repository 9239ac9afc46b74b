package wire

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

func TestCheckAcceptsEveryPlainType(t *testing.T) {
	large := map[int]bool{}
	for i := range 70_000 {
		large[i] = true
	}
	for _, value := range []any{
		nil, true, 1, -1, 200, -200, 70_000, int64(math.MinInt64), uint64(math.MaxUint64), float32(1.5), 1.5,
		"", strings.Repeat("x", 40), strings.Repeat("x", 300), strings.Repeat("x", 70_000), []byte{1}, make([]byte, 300), make([]byte, 70_000),
		[]int{1}, make([]int, 20), make([]int, 70_000), map[string]int{"a": 1}, large,
	} {
		data, err := msgpack.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		if err := Check(data); err != nil {
			t.Errorf("%T of %d bytes: %v", value, len(data), err)
		}
		if Check(data[:len(data)-1]) == nil || Check(append(data, 0)) == nil {
			t.Errorf("%T of %d bytes passes with a byte less or more", value, len(data))
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for data, want := range map[string]string{
		"\xdd\xff\xff\xff\xff":                   "past the end",
		"\xdf\xff\xff\xff\xff":                   "past the end",
		"\xdb\xff\xff\xff\xff":                   "past the end",
		"\xc6\xff\xff\xff\xff":                   "past the end",
		"\xd6\xff\x00\x00\x00\x00":               "extension",
		"\xc1":                                   "unused",
		strings.Repeat("\x91", maxDepth+1) + "1": "nested",
	} {
		if err := Check([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", data, want, err)
		}
	}
}

func TestSplitJSON(t *testing.T) {
	items, err := SplitJSON([]byte(`[{"a": "\"`+strings.Repeat("[", 40)+`"}, 2]`), 2)
	if err != nil || len(items) != 2 || string(items[1]) != "2" {
		t.Errorf("got %q, %v", items, err)
	}
	for text, want := range map[string]string{
		`[1, 2, 3]`: "more than 2", `{"a": }`: "at byte 7", "[\"\xff\"]": "UTF-8", strings.Repeat("[", maxDepth+1): "nested",
	} {
		if _, err := SplitJSON([]byte(text), 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

func TestTextFieldLooksOnlyAtTheTop(t *testing.T) {
	value, isObject := TextField([]byte("\x82\xa1a\x81\xa1k\xa5inner\xa1k\xa5outer"), "k")
	if string(value) != "outer" || !isObject {
		t.Errorf("got %q, %v", value, isObject)
	}
}

// FuzzSplit demands that the library ends each accepted item exactly where Split did.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"\x92\x81\xa4kind\xa1x\xc0", "\xdc\x00\x01\xcb12345678", "\x81\xa1x\xdd\xff\xff\xff\xff", `[{"a": [1]}, "]"]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if items, err := Split(data, 8); err == nil {
			for _, item := range items {
				TextField(item, "kind")
				r := bytes.NewReader(item)
				if err := msgpack.NewDecoder(r).Skip(); err != nil || r.Len() > 0 {
					t.Fatalf("%q: %d bytes left, %v", item, r.Len(), err)
				}
			}
		}
		if items, err := SplitJSON(append([]byte("["), data...), 8); err == nil {
			for _, item := range items {
				if !json.Valid(item) {
					t.Fatalf("%q is not JSON", item)
				}
			}
		}
	})
}

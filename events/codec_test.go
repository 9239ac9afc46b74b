package events

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

var encodings = []Encoding{Msgpack, JSON}

// fill gives every field of v a value other than zero, so that a round trip misses none.
func fill(v reflect.Value, random *rand.Rand) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), random)
		}
		// These two are one field on the wire.
		if stop, ok := v.Addr().Interface().(*FailureStop); ok {
			if stop.MaxFailureShare = ""; random.IntN(2) == 0 {
				stop.MaxFailures, stop.MaxFailureShare = 0, "5%"
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), random)
		fill(v.Index(1), random)
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"a.b": "1.10", "c": "é<", "d": "x", "e": "y"}).Convert(v.Type()))
	case reflect.String:
		v.SetString([]string{"3", "25%", "é \"quoted\" <b>"}[random.IntN(3)])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(1 + random.Int64N(1<<random.IntN(62)))
	default:
		v.SetUint(1 + random.Uint64N(200))
	}
}

func TestEveryKindSurvivesBothEncodings(t *testing.T) {
	for seed := range uint64(10) {
		for _, k := range kinds {
			e, _ := New(k.name)
			fill(reflect.ValueOf(e).Elem(), rand.New(rand.NewPCG(seed, 0)))
			for _, enc := range encodings {
				data, err := enc.Encode(e, e)
				again, _ := enc.Encode(e, e)
				if err != nil || !bytes.Equal(data, again) {
					t.Fatalf("seed %d, %s as %s: equal values give other bytes, or %v", seed, k.name, enc, err)
				}
				batch, err := Decode(data)
				if err != nil || len(batch) != 2 || !reflect.DeepEqual(batch[1].Event, stamp(e)) {
					t.Fatalf("seed %d, %s as %s: got %+v, %v\nwant %+v", seed, k.name, enc, batch, err, e)
				}
			}
		}
	}
}

func TestRecordsAndCommandsSurviveBothEncodings(t *testing.T) {
	roundTrip(t, DecodeRecord, RecordVersion, func(r *Record) *int { return &r.V })
	roundTrip(t, DecodeCommand, FormatVersion, func(c *Command) *int { return &c.V })
}

func roundTrip[T any](t *testing.T, decode func([]byte) (*T, error), newest int, version func(*T) *int) {
	value := new(T)
	fill(reflect.ValueOf(value).Elem(), rand.New(rand.NewPCG(1, 0)))
	for _, enc := range encodings {
		for v, want := range map[int]string{0: "no format version", newest: "", newest + 1: "upgrade foldout"} {
			*version(value) = v
			data, _ := enc.Marshal(value)
			got, err := decode(data)
			if want == "" && !reflect.DeepEqual(got, value) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("%T of format %d as %s: got %+v, %v", value, v, enc, got, err)
			}
		}
	}
}

// bomb is eight bytes that would have the msgpack library ask for four billion items.
const bomb = "\x81\xa1x\xdd\xff\xff\xff\xff"

// firstFault returns what is wrong with a message or with its first event.
func firstFault(message string) string {
	batch, err := Decode([]byte(message))
	if err == nil {
		if err = batch[0].Err; err == nil {
			err = Validate(batch[0].Event)
		}
	}
	if err == nil {
		return ""
	}
	return err.Error()
}

var unreadable = []struct{ message, want string }{
	{bomb, "past the end"},
	{"\x82\xa4kind\xa7Machine\xaaconditions\xdd\xff\xff\xff\xff", "past the end"},
	{"", "is empty"},
	{"[]", "batch is empty"},
	{"hello", "neither JSON nor valid msgpack"},
	{"[7]", "an event is an object"},
	{"\x91\x07", "an event is an object"},
	{"{}", "kind is missing"},
	{`{"kind": "Machin"}`, `did you mean "Machine"?`},
	{`{"kind": "Machine", "redy": true}`, `did you mean "ready"?`},
	{"\x82\xa4kind\xa7Machine\xa4redy\xc3", `did you mean "ready"?`},
	{"\x82\xa4kind\xa7Machine\xa4name\x07", "Machine: "},
	{`{"kind": "Machine", "ready": "yes"}`, "ready must be true or false, not string"},
	{`{"kind": "Machine", "v": 2, "novel": 1}`, "reads formats up to 1"},
	{`{"kind": "Machine", "created": "yesterday"}`, "is not a time"},
	{`{"kind": "Machine", "created": "9999-01-01T00:00:00Z"}`, "outside the years"},
	{`{"kind": "Pool", "name": "p", "strategy": {"failureStop": {"maxFailure": 1}}}`, `did you mean "maxFailures"?`},
	{`{"kind": "Pool", "name": "p", "strategy": {"failureStop": {"maxFailures": 1.5}}}`, `maxFailures is "1.5"`},
	{`{"kind": "Pool", "name": "p", "strategy": {"failureStop": {"maxFailures": "0%"}}}`, "must be above 0%"},
	{`{"kind": "Deployment", "minReady": 30}`, "is not a duration"},
	{`{"kind": "Deployment", "template": "v1"}`, "a template is a set of fields"},
	{`{"kind": "Deployment", "template": {"a": {"b": 1}, "a.b": 2}}`, "given twice"},
}

func TestDecodeNamesTheFault(t *testing.T) {
	for _, c := range append(unreadable,
		struct{ message, want string }{"[" + strings.Repeat("{},", MaxBatch) + "{}]", "more than 1000 events"},
		struct{ message, want string }{strings.Repeat(" ", MaxMessageBytes+1), "the limit is"},
	) {
		if got := firstFault(c.message); !strings.Contains(got, c.want) {
			t.Errorf("%q: want %q, got %q", clip(c.message), c.want, got)
		}
	}
	if _, err := DecodeRecord([]byte(bomb)); err == nil {
		t.Error("the bomb passes as a record")
	}
}

func TestOneBadEventSparesItsBatch(t *testing.T) {
	batch, err := Decode([]byte("\ufeff [{\"kind\": \"Nonsense\"}, {\"kind\": \"Thaw\"}]"))
	if err != nil || batch[0].Err == nil || KindOf(batch[1].Event) != "Thaw" {
		t.Errorf("got %+v, %v", batch, err)
	}
}

func TestPackKeepsOrderWithinTheLimits(t *testing.T) {
	all := []Event{&Thaw{}}
	for i := range MaxBatch + 1 {
		all = append(all, &Machine{Meta: Meta{Version: int64(i)}, Name: "m", Message: strings.Repeat("x", 2000)})
	}
	messages, err := Pack(all)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range messages {
		batch, err := Decode(m.Data)
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range batch {
			if !reflect.DeepEqual(item.Event, stamp(all[0])) || ClassOf(item.Event) != m.Class {
				t.Fatalf("%d from the end: got %+v on %s", len(all), item.Event.Header(), m.Class)
			}
			all = all[1:]
		}
	}
	if _, err := Pack([]Event{&Freeze{Note: strings.Repeat("x", MaxMessageBytes)}}); err == nil || len(all) > 0 {
		t.Errorf("%d events are lost, or an oversized one is packed", len(all))
	}
}

func TestDigestCoversEveryField(t *testing.T) {
	m := Message{Seq: 1, At: 2, Class: "ab", Data: []byte("c")}
	for _, other := range []Message{{2, 2, "ab", m.Data}, {1, 3, "ab", m.Data}, {1, 2, "a", []byte("bc")}, {1, 2, "ab", nil}} {
		if bytes.Equal(Digest(nil, []Message{m}), Digest(nil, []Message{other})) {
			t.Errorf("%+v has the digest of %+v", other, m)
		}
	}
	if !bytes.Equal(Digest(nil, []Message{m, m}), Digest(Digest(nil, []Message{m}), []Message{m})) {
		t.Error("the digest depends on how messages are split into runs")
	}
}

// FuzzDecode demands that every valid event can be stored and read back, in either encoding.
func FuzzDecode(f *testing.F) {
	for _, c := range unreadable {
		f.Add([]byte(c.message))
	}
	for _, text := range valid {
		batch, _ := Decode([]byte(text))
		packed, _ := Msgpack.Encode(batch[0].Event)
		f.Add([]byte(text))
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, _ := Decode(data)
		for _, item := range batch {
			if item.Err != nil || Validate(item.Event) != nil {
				continue
			}
			for _, enc := range encodings {
				stored, err := enc.Encode(item.Event)
				if fault := firstFault(string(stored)); err != nil || fault != "" {
					t.Fatalf("%q as %s: %v %s", stored, enc, err, fault)
				}
			}
		}
	})
}

package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/foldout-dev/foldout/events/internal/wire"
)

// An Encoding is a way to write this package's types as bytes. Readers tell
// the two apart by the first byte.
type Encoding string

// The encodings.
const (
	Msgpack Encoding = "msgpack"
	JSON    Encoding = "json"
)

// Marshal writes a record, a command or any other struct with JSON field tags.
// Equal values give equal bytes. The empty Encoding is Msgpack.
func (enc Encoding) Marshal(value any) ([]byte, error) {
	if enc == JSON {
		return json.Marshal(value)
	}
	var buf bytes.Buffer
	err := WriteMsgpack(&buf, value)
	return buf.Bytes(), err
}

// WriteMsgpack is Marshal for a value too large to hold twice. It makes many small writes.
func WriteMsgpack(w io.Writer, value any) error {
	e := msgpack.GetEncoder()
	defer msgpack.PutEncoder(e)
	e.Reset(w)
	e.SetCustomStructTag("json")
	e.SetSortMapKeys(true)
	e.UseCompactInts(true)
	return e.Encode(value)
}

// Unmarshal reads what Marshal wrote, and is safe on hostile bytes. It passes
// over fields it does not know, which a later release may have added.
func Unmarshal(data []byte, value any) error {
	if text, ok := jsonText(data); ok {
		return json.Unmarshal(text, value)
	}
	if err := wire.Check(data); err != nil {
		return err
	}
	return unpack(data, value, false)
}

// unpack decodes msgpack that has passed wire.Check.
func unpack(data []byte, value any, strict bool) (err error) {
	d := msgpack.GetDecoder()
	defer func() {
		// The library panics on some mismatches of type.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("msgpack: %v", cause)
			return
		}
		msgpack.PutDecoder(d)
	}()
	d.Reset(bytes.NewReader(data))
	d.SetCustomStructTag("json")
	d.DisallowUnknownFields(strict)
	return d.Decode(value)
}

// jsonText reports whether data opens a JSON object or array. As msgpack, those
// first bytes would be a bare integer, which is never a message.
func jsonText(data []byte) ([]byte, bool) {
	text := bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\ufeff")), " \t\r\n")
	return text, len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// Encode writes events as one message: a single event as itself, several as an array.
func (enc Encoding) Encode(batch ...Event) ([]byte, error) {
	stamped := make([]Event, len(batch))
	for i, e := range batch {
		stamped[i] = stamp(e)
	}
	if len(stamped) == 1 {
		return enc.Marshal(stamped[0])
	}
	return enc.Marshal(stamped)
}

// stamp returns a shallow copy of e with its kind and format version filled in.
func stamp(e Event) Event {
	info := infoOf(e)
	clone := reflect.New(info.typ)
	clone.Elem().Set(reflect.ValueOf(e).Elem())
	stamped := clone.Interface().(Event)
	stamped.Header().Kind, stamped.Header().V = info.name, FormatVersion
	return stamped
}

// Pack encodes events, in order, as few messages as their classes and the
// limits allow. The messages have only Class and Data set.
func Pack(all []Event) ([]Message, error) {
	var messages []Message
	for len(all) > 0 {
		class, n := ClassOf(all[0]), 1
		for n < min(len(all), MaxBatch) && ClassOf(all[n]) == class {
			n++
		}
		data, err := Msgpack.Encode(all[:n]...)
		for err == nil && len(data) > MaxMessageBytes && n > 1 {
			n /= 2
			data, err = Msgpack.Encode(all[:n]...)
		}
		if err != nil {
			return nil, err
		}
		if len(data) > MaxMessageBytes {
			return nil, fmt.Errorf("%s %s is %d bytes long; the limit is %d", KindOf(all[0]), all[0].About(), len(data), MaxMessageBytes)
		}
		messages = append(messages, Message{Class: class, Data: data})
		all = all[n:]
	}
	return messages, nil
}

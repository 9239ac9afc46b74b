package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/events/internal/wire"
)

// A Decoded is one event of a message, or the reason it could not be read.
type Decoded struct {
	Event Event
	Err   error
}

// Decode reads a message that holds one event or an array of them, in either
// encoding. It is safe on hostile bytes. The error is for a message that is
// unreadable as a whole; one bad event does not spoil the others.
//
// Decode does not call Validate, so that history stays readable when limits change.
func Decode(data []byte) ([]Decoded, error) {
	if len(data) == 0 {
		return nil, errors.New("the message is empty")
	}
	if len(data) > MaxMessageBytes {
		return nil, fmt.Errorf("the message is %d bytes long; the limit is %d", len(data), MaxMessageBytes)
	}
	split, decode := wire.Split, decodeMsgpack
	if text, ok := jsonText(data); ok {
		data, split, decode = text, wire.SplitJSON, decodeJSON
	}
	items, err := split(data, MaxBatch)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, errors.New("the batch is empty")
	}
	decoded := make([]Decoded, len(items))
	for i, item := range items {
		decoded[i].Event, decoded[i].Err = decode(item)
	}
	return decoded, nil
}

var errNotAnEvent = errors.New(`an event is an object with a kind, such as {"kind": "Machine", "name": "m-1"}`)

func decodeMsgpack(item []byte) (Event, error) {
	kind, ok := wire.TextField(item, "kind")
	if !ok {
		return nil, errNotAnEvent
	}
	e, err := New(string(kind))
	if err != nil {
		return nil, err
	}
	return finish(e, unpack(item, e, true))
}

func decodeJSON(item []byte) (Event, error) {
	var head struct {
		Kind string `json:"kind"`
	}
	if json.Unmarshal(item, &head) != nil {
		return nil, errNotAnEvent
	}
	e, err := New(head.Kind)
	if err != nil {
		return nil, err
	}
	d := json.NewDecoder(bytes.NewReader(item))
	d.DisallowUnknownFields()
	return finish(e, d.Decode(e))
}

// finish checks the format version and puts a decoder's error in the publisher's terms.
func finish(e Event, err error) (Event, error) {
	if v := e.Header().V; v < 0 || v > FormatVersion {
		return nil, &FieldError{"v", fmt.Sprintf("is %d, and this release reads formats up to %d", v, FormatVersion)}
	}
	if err == nil {
		return e, nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.NewReplacer("Meta.", "", "Control.", "").Replace(mismatch.Field)
		err = &FieldError{field, fmt.Sprintf("must be %s, not %s", describeType(mismatch.Type), clip(mismatch.Value))}
	} else if _, quoted, ok := strings.Cut(err.Error(), "unknown field "); ok {
		if field, unquoteErr := strconv.Unquote(quoted); unquoteErr == nil {
			err = UnknownField(field, fieldNames(reflect.TypeOf(e), field))
		}
	}
	return nil, fmt.Errorf("%s: %w", KindOf(e), err)
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a whole number"
	}
}

// fieldNames lists the field names at every depth of t, since decoders do not
// say where an unknown one stood. It leaves out the unknown name itself, which
// may be right somewhere else.
func fieldNames(t reflect.Type, except string) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var names []string
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != except && name != "-" {
			names = append(names, name)
		}
		names = append(names, fieldNames(f.Type, except)...)
	}
	return names
}

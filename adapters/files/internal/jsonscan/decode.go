package jsonscan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Decode fills what target points to, as json.Unmarshal would, in one pass and
// a fraction of the time. Like Kubernetes, it matches keys exactly. It
// gives no reason when it fails: json.Unmarshal can then be asked for one.
func Decode(text []byte, target any) bool {
	c := cursor{text: text}
	v := reflect.ValueOf(target).Elem()
	return c.decode(v, planFor(v.Type())) && c.peek() == 0 && c.at == len(text)
}

// A plan is what reflection has to say about a type, worked out once.
type plan struct {
	custom bool // it is a json.Unmarshaler
	elem   *plan
	fields map[string]field
}

type field struct {
	index []int
	*plan
}

var plans sync.Map // reflect.Type to *plan

// planFor takes types that do not contain themselves.
func planFor(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := &plan{custom: reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())}
	switch kind := t.Kind(); {
	case p.custom:
	case kind == reflect.Pointer || kind == reflect.Slice:
		p.elem = planFor(t.Elem())
	case kind == reflect.Struct:
		p.fields = map[string]field{}
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
				p.fields[name] = field{f.Index, planFor(f.Type)}
			}
		}
	}
	plans.Store(t, p)
	return p
}

func (c *cursor) decode(v reflect.Value, p *plan) bool {
	if p.custom {
		text, ok := c.value()
		return ok && v.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(text) == nil
	}
	if c.peek() == 'n' {
		if v.Kind() == reflect.Pointer || v.Kind() == reflect.Map || v.Kind() == reflect.Slice {
			v.SetZero()
		}
		return c.word("null")
	}
	switch v.Kind() {
	case reflect.Struct:
		return c.object(func(key []byte) bool {
			if f, known := p.fields[string(key)]; known {
				return c.decode(v.FieldByIndex(f.index), f.plan)
			}
			return c.skip()
		})
	case reflect.Slice:
		v.SetLen(0)
		return c.array(func() bool {
			n := v.Len()
			v.Grow(1)
			v.SetLen(n + 1)
			return c.decode(v.Index(n), p.elem)
		})
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return c.decode(v.Elem(), p.elem)
	case reflect.Map:
		m, ok := v.Addr().Interface().(*map[string]string)
		return ok && c.decodeMap(m)
	}
	return c.decodeScalar(v)
}

func (c *cursor) decodeMap(m *map[string]string) bool {
	if *m == nil {
		*m = map[string]string{}
	}
	return c.object(func(key []byte) bool {
		value, ok := c.content()
		(*m)[string(key)] = string(value)
		return ok
	})
}

func (c *cursor) decodeScalar(v reflect.Value) bool {
	switch {
	case v.Kind() == reflect.String:
		text, ok := c.content()
		v.SetString(string(text))
		return ok
	case v.Kind() == reflect.Bool:
		v.SetBool(c.peek() == 't')
		return c.word("true") || c.word("false")
	case v.CanInt():
		text, ok := c.value()
		n, err := strconv.ParseInt(string(text), 10, v.Type().Bits())
		v.SetInt(n)
		return ok && err == nil
	}
	return false
}

// A cursor reads JSON, checking all of its syntax. Each method reports whether it succeeded.
type cursor struct {
	text      []byte
	at, depth int
}

const maxDepth = 1000

// peek passes white space and returns the next byte, or zero at the end.
func (c *cursor) peek() byte {
	if c.at = skipSpace(c.text, c.at); c.at == len(c.text) {
		return 0
	}
	return c.text[c.at]
}

func (c *cursor) take(b byte) bool {
	ok := c.peek() == b
	if ok {
		c.at++
	}
	return ok
}

func (c *cursor) word(w string) bool {
	ok := bytes.HasPrefix(c.text[c.at:], []byte(w))
	if ok {
		c.at += len(w)
	}
	return ok
}

func (c *cursor) object(member func(key []byte) bool) bool {
	return c.sequence('{', '}', func() bool {
		key, ok := c.content()
		return ok && c.take(':') && member(key)
	})
}

func (c *cursor) array(element func() bool) bool { return c.sequence('[', ']', element) }

func (c *cursor) sequence(opener, closer byte, item func() bool) bool {
	if c.depth++; c.depth > maxDepth || !c.take(opener) {
		return false
	}
	for more := c.peek() != closer; more; more = c.take(',') {
		if !item() {
			return false
		}
	}
	c.depth--
	return c.take(closer)
}

// content reads a string. The rare one that is not plain ASCII goes to encoding/json.
func (c *cursor) content() ([]byte, bool) {
	if c.peek() != '"' {
		return nil, false
	}
	rest := c.text[c.at:]
	for i, b := range rest[1:] {
		if b == '"' {
			c.at += i + 2
			return rest[1 : i+1], true
		}
		if b == '\\' || b < ' ' || b >= utf8.RuneSelf {
			break
		}
	}
	var s string
	n := length(rest)
	c.at += n
	ok := json.Unmarshal(rest[:n], &s) == nil
	return []byte(s), ok
}

// value returns the text of the next value.
func (c *cursor) value() ([]byte, bool) {
	c.peek()
	start := c.at
	ok := c.skip()
	return c.text[start:c.at], ok
}

func (c *cursor) skip() bool {
	switch c.peek() {
	case '"':
		_, ok := c.content()
		return ok
	case '{':
		return c.object(func([]byte) bool { return c.skip() })
	case '[':
		return c.array(c.skip)
	}
	start := c.at
	c.at += length(c.text[start:])
	return json.Valid(c.text[start:c.at])
}

// Package jsonscan splits a large JSON dump into its objects. A [Value] finds where
// values begin and end, and on which line, checking only the punctuation between
// them. A decoder then checks and reads those that are wanted.
//
// A library's scanner checks all of a value's syntax, and would do so again at each
// level of the lists around an object. docs/reference/performance.md says what that costs.
package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
)

// A Value is a stretch of text and the line it begins on.
type Value struct {
	Text []byte
	Line int
}

// ErrMalformed means that the text is not JSON, or ends too soon.
var ErrMalformed = errors.New("malformed JSON")

// Trim drops leading white space.
func (v Value) Trim() Value { return v.from(skipSpace(v.Text, 0)) }

// Is reports whether the text begins with c.
func (v Value) Is(c byte) bool { return len(v.Text) > 0 && v.Text[0] == c }

// LineAt returns the line that holds the byte at offset.
func (v Value) LineAt(offset int) int { return v.from(min(max(offset, 0), len(v.Text))).Line }

// Cut splits off the value that the text begins with, and trims the rest.
func (v Value) Cut() (first, rest Value, ok bool) {
	n := length(v.Text)
	if n <= 0 {
		return Value{}, v, false
	}
	return Value{v.Text[:n], v.Line}, v.from(n).Trim(), true
}

// String returns the content of a JSON string, and nothing for any other value.
func (v Value) String() string {
	if !v.Is('"') || len(v.Text) < 2 {
		return ""
	}
	if bytes.IndexByte(v.Text, '\\') < 0 {
		return string(v.Text[1 : len(v.Text)-1])
	}
	var s string
	if json.Unmarshal(v.Text, &s) != nil {
		return ""
	}
	return s
}

// Each calls visit with every member of an object, or with every element of an
// array and an empty key. It stops at the first error.
func (v Value) Each(visit func(key, value Value) error) error {
	object, closer := v.Is('{'), byte(']')
	if object {
		closer = '}'
	} else if !v.Is('[') {
		return ErrMalformed
	}
	rest := v.from(1).Trim()
	for more := !rest.Is(closer); more; {
		var key, value Value
		var ok bool
		if object {
			if key, rest, ok = rest.Cut(); !ok || !key.Is('"') || !rest.Is(':') {
				return ErrMalformed
			}
			rest = rest.from(1).Trim()
		}
		if value, rest, ok = rest.Cut(); !ok || !rest.Is(',') && !rest.Is(closer) {
			return ErrMalformed
		}
		if err := visit(key, value); err != nil {
			return err
		}
		more = rest.Is(',')
		rest = rest.from(1).Trim()
	}
	return nil
}

func (v Value) from(i int) Value {
	return Value{v.Text[i:], v.Line + bytes.Count(v.Text[:i], []byte{'\n'})}
}

// skipSpace returns the offset of the first byte from i on that is not white space.
func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' {
		switch c := text[i]; {
		case c == ' ' && i+4 <= len(text) && string(text[i:i+4]) == "    ": // over half of kubectl's output
			i += 4
		case c == ' ' || c == '\n' || c == '\r' || c == '\t':
			i++
		default:
			return i
		}
	}
	return i
}

var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}

// length returns the length of the value that text begins with, or zero if there is none.
func length(text []byte) int {
	if len(text) > 0 && !structural[text[0]] {
		if n := bytes.IndexAny(text, ",:]} \t\r\n"); n >= 0 {
			return n
		}
		return len(text)
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		if !structural[text[i]] {
			if text[i] == '\n' {
				i = skipSpace(text, i) - 1
			}
			continue
		}
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		default:
			depth--
		}
		if depth < 0 || i >= len(text) {
			return 0
		}
		if depth == 0 {
			return i + 1
		}
	}
	return 0
}

package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/foldout-dev/foldout/adapters/files/internal/jsonscan"
	"github.com/foldout-dev/foldout/adapters/files/internal/tree"
	"github.com/foldout-dev/foldout/adapters/kube"
)

var jsonStart = regexp.MustCompile(`^[\s\[]*\{\s*["}]`)

// isJSON tells JSON from YAML, which may also begin with a brace, or hold JSON between "---" lines.
func isJSON(text []byte) bool {
	return jsonStart.Match(text[:min(len(text), 4<<10)]) && !hasLine(text, "---")
}

// hasLine reports whether a line after the first begins with prefix. It looks
// for the prefix and not the line break, which is far more common.
func hasLine(text []byte, prefix string) bool {
	for i := 1; i < len(text); i++ {
		next := bytes.Index(text[i:], []byte(prefix))
		if next < 0 {
			break
		}
		if i += next; text[i-1] == '\n' {
			return true
		}
	}
	return false
}

// readJSON takes any number of values, each an object or a list of them.
func (l *loader) readJSON(text []byte, implied objectType) error {
	for rest := (jsonscan.Value{Text: text, Line: 1}).Trim(); len(rest.Text) > 0; {
		value, after, ok := rest.Cut()
		if !ok {
			return syntaxError(rest)
		}
		if err := l.readValue(value, implied, 0); errors.Is(err, jsonscan.ErrMalformed) {
			return syntaxError(value)
		} else if err != nil {
			return err
		}
		rest = after
	}
	return nil
}

// readValue decodes the objects of a dump straight into their structs, and
// leaves all else to the slower path that YAML takes.
func (l *loader) readValue(v jsonscan.Value, implied objectType, depth int) error {
	if depth > maxListDepth {
		return atLine(v.Line, errListsTooDeep)
	}
	if err := l.beginObject(); err != nil {
		return atLine(v.Line, err)
	}
	if v.Is('[') {
		return v.Each(func(_, item jsonscan.Value) error { return l.readValue(item, implied, depth+1) })
	}
	head, items, err := scanHead(v)
	t := head.or(implied)
	switch {
	case err != nil:
		return err
	case items.Is('[') && (head.kind == "" || head.isList()):
		return l.readValue(items, cmp.Or(head.itemType(), implied), depth+1)
	case t.isForeign() && json.Valid(v.Text):
		l.skipped.object(t)
		return nil
	case t.isOptional() && json.Valid(v.Text) && (len(v.Text) > maxObjectBytes || !hasPlaceholders(v.Text)):
		return atLine(v.Line, l.readOptionalDumped(v, t))
	case len(v.Text) > maxObjectBytes && (t.kind != "" || !l.inFolder):
		return atLine(v.Line, errObjectTooLarge)
	case len(v.Text) > maxObjectBytes:
		return l.skipKindless(v.Line)
	}
	if o := kube.New(t.apiVersion, t.kind); o != nil && t.apiVersion != "" && !hasPlaceholders(v.Text) {
		return atLine(v.Line, l.readDumped(v, o))
	}
	return l.readAsTree(v, implied)
}

func (l *loader) chargeDumped(v jsonscan.Value) error {
	const bytesPerValue = 80 // so that long strings count too
	return l.charge(max(bytes.Count(v.Text, []byte{','}), len(v.Text)/bytesPerValue))
}

func (l *loader) readDumped(v jsonscan.Value, o kube.Object) error {
	if err := l.chargeDumped(v); err != nil {
		return err
	}
	if err := unmarshal(v, o); err != nil {
		return err
	}
	return l.dump.Add(o)
}

func (l *loader) readAsTree(v jsonscan.Value, implied objectType) error {
	if !json.Valid(v.Text) {
		return jsonscan.ErrMalformed
	}
	vars := &variables{lookup: l.LookupEnv}
	n, err := tree.FromJSON(v)
	if err != nil {
		return err
	}
	vars.inspect(v.Text)
	l.objects-- // readNode counts it again
	return l.readNode(l.newDocument(vars), n, implied, 0)
}

var errEnough = errors.New("enough")

// scanHead returns an object's type and, if it may be a list, its items.
func scanHead(v jsonscan.Value) (t objectType, items jsonscan.Value, err error) {
	if !v.Is('{') {
		return t, items, nil
	}
	err = v.Each(func(key, value jsonscan.Value) error {
		switch string(key.Text) {
		case `"apiVersion"`:
			t.apiVersion = value.String()
		case `"kind"`:
			t.kind = value.String()
		case `"items"`:
			if items.Text != nil {
				return atLine(key.Line, errors.New(`the key "items" is given twice`))
			}
			items = value
		}
		if t.apiVersion != "" && t.kind != "" && !t.isList() {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return t, items, err
}

// asKubernetes reads JSON as the API server does: keys match exactly, and the last of two equal ones counts.
var asKubernetes = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// unmarshal decodes a value, with errors that have a line and no Go in them.
func unmarshal(v jsonscan.Value, target any) error {
	err := jsonv2.Unmarshal(v.Text, target, asKubernetes)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return atLine(v.LineAt(len(v.Text)-1), errors.New("invalid JSON: unexpected end of the text"))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return atLine(v.LineAt(int(syntax.ByteOffset)), fmt.Errorf("invalid JSON: %w", syntax.Err))
	}
	if mismatch, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return atLine(v.LineAt(int(mismatch.ByteOffset)), describeMismatch(mismatch))
	}
	return atLine(v.Line, err)
}

var jsonKinds = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '{': "object", '[': "array"}

func describeMismatch(e *jsonv2.SemanticError) error {
	field := printable(fmt.Sprintf("%.200s", cmp.Or(strings.Join(slices.Collect(e.JSONPointer.Tokens()), "."), "this")))
	if errors.Is(e.Err, strconv.ErrSyntax) || errors.Is(e.Err, strconv.ErrRange) {
		return fmt.Errorf("%s must be %s, not a JSON number %.64s", field, tree.Describe(e.GoType), e.JSONValue)
	}
	if e.Err != nil {
		return fmt.Errorf("%s: %w", field, e.Err) // The field's own type has refused it.
	}
	return fmt.Errorf("%s must be %s, not a JSON %s", field, tree.Describe(e.GoType), jsonKinds[e.JSONKind])
}

// syntaxError has the decoder say what is wrong with malformed text.
func syntaxError(v jsonscan.Value) error {
	return cmp.Or(unmarshal(v, new(jsontext.Value)), atLine(v.Line, jsonscan.ErrMalformed))
}

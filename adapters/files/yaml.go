package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/adapters/files/internal/tree"
)

// readYAML parses each document by itself, and only if it may matter. A Secret
// is thus never parsed, and a fault in another tool's object stops nothing.
func (l *loader) readYAML(text []byte, implied objectType) error {
	if bytes.IndexByte(text, '\n') < 0 { // lines may end in a bare carriage return
		text = bytes.ReplaceAll(text, []byte{'\r'}, []byte{'\n'})
	}
	for doc := range documents(text) {
		t := doc.peekType()
		err := doc.checkSize()
		switch {
		case t.isForeign():
			l.skipped.object(t)
			err = l.beginObject()
		case t.isOptional():
			err = l.readOptionalPiece(doc, t, err)
		case err == nil:
			err = l.readPiece(doc, implied)
		case t.kind == "" || t.isList():
			err = l.readLongList(doc, t.itemType())
		}
		if err != nil {
			return atLine(doc.line, err)
		}
	}
	return nil
}

// readLongList parses one item at a time, since the nodes of a whole dump
// would take many times the memory of its text.
func (l *loader) readLongList(doc piece, implied objectType) error {
	found := false
	for item, err := range doc.items() {
		if err = cmp.Or(err, item.checkSize()); err == nil {
			l.objects-- // the item is parsed as a list of one, which counts as well
			err = l.readPiece(item, implied)
		}
		if err != nil {
			return atLine(item.line, err)
		}
		found = true
	}
	if !found {
		return doc.checkSize()
	}
	return nil
}

func (l *loader) readPiece(p piece, implied objectType) error {
	if err := l.chargeYAML(p); err != nil {
		return err
	}
	vars := &variables{lookup: l.LookupEnv}
	vars.inspect(p.text)
	n, err := parse(vars.mask(p.text), p.line)
	if err != nil && vars.hasBlocks(p.text) {
		text, blockErr := vars.expandBlocks(p)
		if unset := vars.takeUnset(); len(unset) > 0 {
			l.unset.add(l.path, unset)
			return nil
		} else if blockErr != nil {
			return blockErr
		}
		n, err = parse(vars.mask(text), p.line)
	}
	if err != nil {
		return blameSyntax(p, err)
	}
	if n == nil {
		return l.beginObject()
	}
	return l.readNode(l.newDocument(vars), n, implied, 0)
}

// parse returns the root of one document, with the file's line numbers, or nil if it is empty.
func parse(text []byte, firstLine int) (*yaml.Node, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	var doc yaml.Node
	d := yaml.NewDecoder(bytes.NewReader(text))
	if err := d.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, yamlError(err, firstLine)
	}
	// The parser stops at the end of a value, and would drop what follows.
	if err := d.Decode(new(yaml.Node)); err == nil {
		return nil, atLine(firstLine, errors.New(`invalid YAML: put "---" on a line of its own between documents`))
	} else if !errors.Is(err, io.EOF) {
		return nil, yamlError(err, firstLine)
	}
	shiftLines(&doc, firstLine-1)
	return doc.Content[0], nil
}

func shiftLines(n *yaml.Node, by int) {
	n.Line += by
	for _, child := range n.Content {
		shiftLines(child, by)
	}
}

var yamlErrorLine = regexp.MustCompile(`^line (\d+): `)

func yamlError(err error, firstLine int) error {
	line, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := yamlErrorLine.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = cause[len(match[0]):]
	}
	if strings.HasPrefix(cause, "unknown anchor") { // the name could be an unquoted password
		cause = "a value that begins with * names no anchor: put it in quotes"
	}
	return atLine(firstLine+line-1, fmt.Errorf("invalid YAML: %s", cause))
}

// syntaxCulprits are what files pick up from templates, chats and editors.
var syntaxCulprits = []struct {
	pattern *regexp.Regexp
	cause   error
}{
	// Braces alone prove nothing, since cloud-init has them inside strings.
	{regexp.MustCompile(`(?m)^[^"'#\n]*\{\{`), tree.ErrUnrendered},
	{regexp.MustCompile("(?m)^```"), errors.New("invalid YAML: this is a Markdown code fence: remove it")},
	{regexp.MustCompile(`(?m)^ *\t\s*[^\s#]`), errors.New("invalid YAML: this line is indented with a tab: use spaces")},
	{regexp.MustCompile(`(?m)^[\w -]*:?\x{a0}`), errors.New("invalid YAML: this line has a no-break space: use an ordinary one")},
}

// blameSyntax names the likely cause of a syntax error.
func blameSyntax(p piece, err error) error {
	for _, culprit := range syntaxCulprits {
		if match := culprit.pattern.FindIndex(p.text); match != nil {
			return atLine(p.line+bytes.Count(p.text[:match[1]], []byte{'\n'}), culprit.cause)
		}
	}
	return err
}

package files

import (
	"bytes"
	"errors"
	"iter"
	"regexp"
)

// A piece is some whole lines of a YAML file.
type piece struct {
	text []byte
	line int
}

// documents splits at markers in column 0 only: indented ones are inside strings.
func documents(text []byte) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		start, startLine, offset, number := 0, 1, 0, 0
		for line := range bytes.Lines(text) {
			number++
			// Files joined by cat can have a byte-order mark on any line.
			bare := bytes.TrimPrefix(line, []byte(byteOrderMark))
			if skip := markerLength(bare); skip > 0 {
				if offset > start && !yield(piece{text[start:offset], startLine}) {
					return
				}
				start, startLine = offset+len(line)-len(bare)+skip, number
				if skip == len(bare) {
					startLine++
				}
			}
			offset += len(line)
		}
		if start < len(text) {
			yield(piece{text[start:], startLine})
		}
	}
}

// markerLength returns how much of a line separates documents, or zero.
func markerLength(line []byte) int {
	switch {
	case bytes.HasPrefix(line, []byte("%YAML ")):
		return len(line)
	case !startsWithWord(line, "---") && !startsWithWord(line, "..."):
		return 0
	case len(bytes.TrimSpace(line)) == len("---"):
		return len(line)
	}
	return len("--- ")
}

func startsWithWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r' || rest[0] == '\n')
}

var typeLine = regexp.MustCompile(`^(apiVersion|kind): +["']?([\w./-]+)["']?\s*(#.*\s*)?$`)

// peekType finds a document's type without parsing it. It finds none if there
// are two, as when files were joined without a marker, so that the parser objects.
func (p piece) peekType() objectType {
	var t objectType
	for line := range bytes.Lines(p.text) {
		if !bytes.HasPrefix(line, []byte("apiVersion:")) && !bytes.HasPrefix(line, []byte("kind:")) {
			continue
		}
		field := &t.apiVersion
		if line[0] == 'k' {
			field = &t.kind
		}
		match := typeLine.FindSubmatch(line)
		if match == nil || *field != "" {
			return objectType{}
		}
		*field = string(match[2])
	}
	return t
}

var errIrregularList = errors.New("a list this long must have one item after each dash, all indented alike, as kubectl writes it")

// items splits a block list, either under "items:" or at the top of the
// document. Each piece keeps its dash.
func (p piece) items() iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		var item piece
		start, offset, number := -1, 0, p.line-1
		flush := func() bool {
			pending := start >= 0
			if pending {
				item.text, start = p.text[start:offset], -1
			}
			return !pending || yield(item, nil)
		}
		inList, dashAt := true, -1
		for line := range bytes.Lines(p.text) {
			number++
			content := bytes.TrimLeft(line, " ")
			indent := len(line) - len(content)
			switch {
			case len(bytes.TrimSpace(content)) == 0 || content[0] == '#' || start >= 0 && indent > dashAt:
			case inList && startsWithWord(content, "-") && (dashAt < 0 || indent == dashAt):
				if !flush() {
					return
				}
				start, dashAt, item.line = offset, indent, number
			case indent == 0 && !startsWithWord(content, "-"):
				if !flush() {
					return
				}
				inList, dashAt = startsWithWord(line, "items:"), -1
			case inList || indent == 0:
				yield(piece{line: number}, errIrregularList)
				return
			}
			offset += len(line)
		}
		flush()
	}
}

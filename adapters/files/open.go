package files

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/foldout-dev/foldout/adapters/files/internal/tree"
)

const (
	stdinPath     = "-"
	byteOrderMark = "\ufeff"
)

// displayName returns what messages call a path.
func displayName(path string) string {
	if path == stdinPath {
		return "standard input"
	}
	return printable(path)
}

// open returns a path's bytes and their number, which is zero if unknown.
func open(path string, stdin io.Reader) (io.ReadCloser, int64, error) {
	if path == stdinPath {
		if stdin == nil {
			return nil, 0, errors.New("it cannot be read here: give a file")
		}
		return io.NopCloser(stdin), 0, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return f, info.Size(), nil
	}
	return f, 0, nil
}

// decodeText undoes gzip, UTF-16 and a byte-order mark. It goes by content, not by name.
func decodeText(raw io.Reader) (io.Reader, error) {
	r := bufio.NewReader(raw)
	if hasPrefix(r, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", err)
		}
		r = bufio.NewReader(unzipped)
	}
	const tarMagicAt = 257
	start, _ := r.Peek(tarMagicAt + len("ustar\x00")) // a failed read fails again for the caller
	switch {
	case len(start) < 2:
	case hasPrefix(r, "PK\x03\x04") || bytes.HasSuffix(start, []byte("ustar\x00")) || bytes.HasSuffix(start, []byte("\x00ustar ")):
		return nil, errors.New("this is an archive: unpack it and give the folder")
	case hasPrefix(r, byteOrderMark):
		_, err := r.Discard(len(byteOrderMark))
		return r, err
	case hasPrefix(r, "\xff\xfe") || start[0] != 0 && start[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(r), nil
	case hasPrefix(r, "\xfe\xff") || start[0] == 0 && start[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(r), nil
	}
	return r, nil
}

func hasPrefix(r *bufio.Reader, prefix string) bool {
	start, _ := r.Peek(len(prefix))
	return string(start) == prefix
}

// readText returns the whole of a file as UTF-8.
func readText(path string, stdin io.Reader) ([]byte, error) {
	raw, size, err := open(path, stdin)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	r, err := decodeText(raw)
	if err != nil {
		return nil, err
	}
	text, err := readAtMost(r, size)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the compressed file is cut off: copy it again")
	} else if err != nil {
		return nil, err
	}
	return text, checkText(text)
}

// readAtMost reads in chunks and joins them only once the size has proved to
// be within the limit. A plain file of the expected size takes one chunk.
func readAtMost(r io.Reader, expected int64) ([]byte, error) {
	if expected > maxFileBytes {
		return nil, errFileTooLarge
	}
	var chunks [][]byte
	for total := 0; total <= maxFileBytes; {
		room := max(int(expected)+1-total, min(total, 8<<20), 4<<10)
		chunk := bytes.NewBuffer(make([]byte, 0, room+bytes.MinRead))
		n, err := chunk.ReadFrom(io.LimitReader(r, int64(room)))
		chunks, total = append(chunks, chunk.Bytes()), total+int(n)
		switch {
		case err != nil:
			return nil, err
		case int(n) == room || total > maxFileBytes:
		case len(chunks) == 1:
			return chunks[0], nil
		default:
			return join(chunks, total), nil
		}
	}
	return nil, errFileTooLarge
}

// join collects the chunks of a large file at once. The collector would
// otherwise pace itself by both copies, and let the heap reach four.
func join(chunks [][]byte, size int) []byte {
	text := bytes.Join(chunks, nil)
	if clear(chunks); size > maxFileBytes/2 {
		runtime.GC()
	}
	return text
}

func checkText(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	number := 1
	for line := range bytes.Lines(text) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			break
		}
		number++
	}
	return atLine(number, errors.New("this is not UTF-8 or UTF-16 text: give YAML or JSON, saved as UTF-8"))
}

// atLine gives an error a line, unless it has one.
func atLine(line int, err error) error {
	if _, placed := errors.AsType[*tree.Error](err); placed || err == nil {
		return err
	}
	return &tree.Error{Line: line, Err: err}
}

// inFile puts an error in the form "file:line: cause".
func inFile(path string, err error) error {
	if placed, ok := errors.AsType[*tree.Error](err); ok {
		return fmt.Errorf("%s:%d: %w", displayName(path), placed.Line, placed.Err)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s: %w", displayName(path), err)
}

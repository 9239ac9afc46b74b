package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/foldout-dev/foldout/adapters/files/internal/jsonscan"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// A watchEvent is one entry of a recording, with its object still in JSON.
type watchEvent struct {
	line    int
	change  string
	object  jsonscan.Value
	arrived events.Time // zero in kubectl's own output
}

var (
	errCutOff        = errors.New("the recording is cut off here, so any event on this line is lost")
	errNotAWatchLine = errors.New("this is not a watch event: record with kubectl get --watch --output-watch-events -o json")
)

// A watchScanner reads watch events, compact or pretty-printed, holding one buffer.
type watchScanner struct {
	r       io.Reader
	buffer  []byte
	rest    jsonscan.Value // the part of buffer not yet returned
	readErr error
}

func newWatchScanner(raw io.Reader) (*watchScanner, error) {
	r, err := decodeText(raw)
	return &watchScanner{r: r, buffer: make([]byte, 32<<10), rest: jsonscan.Value{Line: 1}}, err
}

// next returns an event that is valid until the next call, or io.EOF.
func (s *watchScanner) next() (watchEvent, error) {
	for {
		s.rest = s.rest.Trim()
		if len(s.rest.Text) > 0 && !s.rest.Is('{') {
			return watchEvent{}, atLine(s.rest.Line, errNotAWatchLine)
		}
		if value, rest, ok := s.rest.Cut(); ok {
			s.rest = rest
			return parseWatchEvent(value)
		}
		switch {
		case bytes.Contains(s.rest.Text, []byte("\n{")): // the next event began before this one ended
			return watchEvent{}, atLine(s.rest.Line, errors.New("this event is damaged: remove it to read the rest"))
		case s.readErr != nil:
			return watchEvent{}, s.end()
		case len(s.rest.Text) > maxObjectBytes:
			return watchEvent{}, atLine(s.rest.Line, errObjectTooLarge)
		}
		s.fill()
	}
}

func (s *watchScanner) end() error {
	atEOF := errors.Is(s.readErr, io.EOF)
	switch {
	case atEOF && len(s.rest.Text) == 0:
		return io.EOF
	case atEOF || errors.Is(s.readErr, io.ErrUnexpectedEOF):
		return atLine(s.rest.Line, errCutOff)
	}
	return atLine(s.rest.Line, s.readErr)
}

// fill reads at least as much again as is pending, so that a long event is not scanned over and over.
func (s *watchScanner) fill() {
	pending := len(s.rest.Text)
	if 2*pending > len(s.buffer) {
		s.buffer = make([]byte, 2*pending)
	}
	filled := copy(s.buffer, s.rest.Text)
	for s.readErr == nil && filled < len(s.buffer) {
		var n int
		n, s.readErr = s.r.Read(s.buffer[filled:])
		filled += n
		// A live pipe may have nothing more to give after the end of an event.
		if filled > 2*pending || bytes.HasSuffix(s.buffer[:filled], []byte("}\n")) && pending < 32<<10 {
			break
		}
	}
	s.rest.Text = s.buffer[:filled]
}

func parseWatchEvent(v jsonscan.Value) (watchEvent, error) {
	e := watchEvent{line: v.Line}
	err := v.Each(func(key, value jsonscan.Value) error {
		switch string(key.Text) {
		case `"type"`:
			e.change = value.String()
		case `"object"`:
			e.object = value
		case `"time"`:
			return json.Unmarshal(value.Text, &e.arrived)
		}
		return nil
	})
	switch {
	case errors.Is(err, jsonscan.ErrMalformed):
		return e, syntaxError(v)
	case err == nil && (e.change == "" || !e.object.Is('{')):
		err = errNotAWatchLine
	}
	return e, atLine(v.Line, err)
}

// A change is a decoded watch event.
type change struct {
	kube.Stamp
	line   int
	kind   kube.Change
	object kube.Object
	// relisted means that a listing after a gap found the object so.
	relisted bool
}

// A watchFile is one file of a recording, with its next change read ahead for merging.
type watchFile struct {
	path    string
	scanner *watchScanner
	head    *change // nil at the end
	// relisting is true from a gap to the end of the listing that follows it.
	relisting bool
}

// advance reads on to the next change to an object that foldout reads.
func (f *watchFile) advance(r *recording) error {
	for f.head = nil; f.head == nil; {
		e, err := f.scanner.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errCutOff):
			r.warn(inFile(f.path, err).Error())
			return nil
		case err == nil:
			f.head, err = f.decode(e, r)
		}
		if err != nil {
			return inFile(f.path, atLine(e.line, err))
		}
	}
	return nil
}

func (f *watchFile) decode(e watchEvent, r *recording) (*change, error) {
	switch kube.Change(e.change) {
	case kube.Added, kube.Modified, kube.Deleted:
	case "BOOKMARK":
		f.relisting = false
		return nil, nil
	case "ERROR":
		f.relisting = e.arrived != 0 // kubectl lists nothing after an error
		r.warn(fmt.Sprintf("%s:%d: the watch failed here, so changes may be missing", displayName(f.path), e.line))
		return nil, nil
	default:
		return nil, fmt.Errorf("%.64q is not a type of watch event", e.change)
	}
	t, _, err := scanHead(e.object)
	if err != nil || t.kind == "" {
		return nil, cmp.Or(unmarshal(e.object, new(struct{})), errors.New("the object has no kind"))
	}
	c := &change{line: e.line, kind: kube.Change(e.change), object: kube.New(t.apiVersion, t.kind), relisted: f.relisting}
	if c.object == nil {
		r.skipped.object(t)
		return nil, nil
	}
	if err := unmarshal(e.object, c.object); err != nil && t.isOptional() {
		r.leaveOut(f.path, e.line, t.String(), err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if c.At = e.arrived; c.At == 0 {
		c.Stamp, err = kube.StampOf(e.object.Text)
	}
	return c, err
}

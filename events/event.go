package events

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// FormatVersion is the newest version of the event and command formats.
const FormatVersion = 1

// An Event is something a publisher saw or wants: a pointer to one of this
// package's event types.
type Event interface {
	// Header returns the fields that all events share.
	Header() *Meta
	// About returns the name of the object that the event concerns, if any.
	About() string
	check(*checker)
}

// Meta holds the fields that all events share. All are optional in Go.
type Meta struct {
	// Kind and V are filled in by Encode. A missing V reads as 1.
	Kind string `json:"kind,omitempty"`
	V    int    `json:"v,omitempty"`
	// Source names the publisher. Versions are compared within one source.
	Source string `json:"source,omitempty"`
	// By names the person or system responsible, for the history.
	By string `json:"by,omitempty"`
	// UID tells apart objects that have borne the same name.
	UID string `json:"uid,omitempty"`
	// Version rises with each report on an object, so that a late one is skipped.
	Version int64 `json:"version,omitempty"`
	// Confirm says that a change is meant, although it would delete most of a
	// deployment at once or put it in shadow mode. Without it, that is rejected.
	Confirm bool `json:"confirm,omitempty"`
}

// Header implements Event.
func (m *Meta) Header() *Meta { return m }

// A Class is the last token of an event's subject, so that NATS permissions
// can tell roles apart.
type Class string

// The classes of event.
const (
	ClassSpec     Class = "spec"
	ClassObserved Class = "observed"
	ClassResult   Class = "result"
	ClassOperator Class = "operator"
	ClassRequest  Class = "request"
)

type kindInfo struct {
	name  string
	class Class
	typ   reflect.Type
}

func kind[T any](class Class) kindInfo {
	t := reflect.TypeFor[T]()
	return kindInfo{t.Name(), class, t}
}

// kinds lists every event. The name of the Go type is the name on the wire, but
// for BudgetSpec: the type Budget is a deployment's arithmetic.
var kinds = []kindInfo{
	kind[Machine](ClassObserved),
	kind[Node](ClassObserved),
	kind[Result](ClassResult),
	kind[Set](ClassObserved),
	kind[Cluster](ClassObserved),
	kind[InventoryBegin](ClassObserved),
	kind[InventoryComplete](ClassObserved),
	kind[Heartbeat](ClassObserved),
	kind[Label](ClassObserved),
	kind[Deployment](ClassSpec),
	kind[Pool](ClassSpec),
	kind[HealthCheck](ClassSpec),
	kind[Fleet](ClassSpec),
	kind[Scale](ClassOperator),
	kind[Pause](ClassOperator),
	kind[Resume](ClassOperator),
	kind[Restart](ClassOperator),
	kind[Promote](ClassOperator),
	kind[TakeOver](ClassOperator),
	kind[Remove](ClassOperator),
	kind[Hold](ClassOperator),
	kind[Release](ClassOperator),
	kind[Freeze](ClassOperator),
	kind[Thaw](ClassOperator),
	kind[Abandon](ClassOperator),
	kind[Gate](ClassOperator),
	kind[Exclude](ClassOperator),
	kind[Include](ClassOperator),
	kind[Rollback](ClassOperator),
	kind[Expedite](ClassOperator),
	{"Budget", ClassSpec, reflect.TypeFor[BudgetSpec]()},
	kind[Request](ClassRequest),
	kind[Return](ClassRequest),
}

func infoOf(e Event) kindInfo {
	t := reflect.TypeOf(e).Elem()
	for _, k := range kinds {
		if k.typ == t {
			return k
		}
	}
	panic("events: " + t.String() + " is missing from the list of kinds")
}

// KindOf returns the name of e's kind, such as "Machine".
func KindOf(e Event) string { return infoOf(e).name }

// ClassOf returns the class of subject that e must be published on.
func ClassOf(e Event) Class { return infoOf(e).class }

// New returns an empty event of the named kind.
func New(kind string) (Event, error) {
	for _, k := range kinds {
		if k.name == kind {
			return reflect.New(k.typ).Interface().(Event), nil
		}
	}
	if kind == "" {
		return nil, &FieldError{"kind", "is missing"}
	}
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return nil, &FieldError{"kind", fmt.Sprintf("%q is not a kind of event%s", clip(kind), suggest(kind, names))}
}

// An ID locates an event: the sequence number of its message in the fleet's
// event stream, and its place in that message. The zero ID means no event.
type ID struct {
	Seq   uint64 `json:"seq"`
	Index int    `json:"index,omitempty"`
}

// String returns "12" for the first event of message 12 and "12.3" for its fourth.
func (id ID) String() string {
	s := strconv.FormatUint(id.Seq, 10)
	if id.Index > 0 {
		s += "." + strconv.Itoa(id.Index)
	}
	return s
}

// SplitName separates "namespace/name". A plain name has no namespace.
func SplitName(full string) (namespace, name string) {
	if namespace, name, ok := strings.Cut(full, "/"); ok {
		return namespace, name
	}
	return "", full
}

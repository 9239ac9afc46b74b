package engine_test

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A key stands for all the situations that differ only in names, ids or clocks. It
// hashes every field of the world and of the engine's state but those listed here, so
// a field that is added later counts unless someone says otherwise. Among ten million
// keys, two collide by chance about once in 400,000 searches.
type key uint64

// unread lists the fields that decide nothing in these searches: they explain, or
// number what comes next. The search tests this claim as it goes; see compareTwins.
var unread = []string{
	"Deployment.MachinesMade", "Deployment.Took", "Fleet.Tickets", "Fleet.Rejected", "Halt.Reason", "Halt.Decision", "Set.Decision", "Loan.Decision",
	"Reason.Events", "Reason.Since", "Holder.Since", "Outlook.WaitingSince", "Outlook.Decision", "Machine.Since", "Machine.Born", "Host.ReadyChanged", "Condition.At",
	"Machine.ReadyAt", "Note.At", "Place.Since", "Loan.Since", "Origin.Made", "Rollout.Began", "Machine.Created", "Node.Created", "Set.Created",
}

const idLength = 36

var keySeed = maphash.MakeSeed()

// A keyWriter turns a situation into bytes. It is reused, to spare the allocations.
type keyWriter struct {
	bytes []byte
	now   events.Instant
	// names are those of hosts and commands, which are written as their place in this list.
	names   []string
	tickets []uint64
}

func (k *keyWriter) of(w *world, s *state.State, now events.Instant) key {
	k.bytes, k.now, k.names, k.tickets = k.bytes[:0], now, k.names[:0], k.tickets[:0]
	deployments, requests := s.Deployments(), s.Requests()
	for _, d := range deployments {
		k.tickets = append(k.tickets, d.Ticket)
	}
	for _, r := range requests {
		k.tickets = append(k.tickets, r.Ticket)
	}
	// The world lists its hosts by age, which is the order that the rules go by.
	k.write(reflect.ValueOf(w))
	for _, h := range w.hosts {
		k.write(reflect.ValueOf(s.Machine(h.name)))
		k.write(reflect.ValueOf(s.Ledger(h.name)))
	}
	for _, m := range s.Machines() {
		if w.host(m.Name) == nil {
			k.write(reflect.ValueOf(m))
		}
	}
	for _, l := range s.Ledgers() {
		if w.host(l.Machine) == nil {
			k.write(reflect.ValueOf(l))
		}
	}
	// Tombstones are left out, since no host of these worlds is heard of after its end.
	k.write(reflect.ValueOf(deployments))
	k.write(reflect.ValueOf(requests))
	k.write(reflect.ValueOf(s.Fleet()))
	k.writeText(s.LastTurn())
	// Of two rollouts, the one whose last take is older goes first.
	k.writeNumber(int64(slices.Compare(deployments[0].Takes, deployments[1].Takes)))
	// The rules break ties by the names of hosts, so their order counts.
	for i, a := range k.names {
		for _, b := range k.names[:i] {
			k.writeFlag(len(a) != idLength && len(b) != idLength && a < b)
		}
	}
	return key(maphash.Bytes(keySeed, k.bytes))
}

func (k *keyWriter) writeNumber(n int64) { k.bytes = binary.AppendVarint(k.bytes, n) }

func (k *keyWriter) writeFlag(set bool) {
	if k.bytes = append(k.bytes, 0); set {
		k.bytes[len(k.bytes)-1] = 1
	}
}

func (k *keyWriter) writeText(text string) {
	isHost := len(text) > 1 && text[0] == 'w' && (text[1] != '-' || len(text) > len("w-1"))
	if !isHost && len(text) != idLength {
		k.bytes = append(append(k.bytes, text...), 0)
		return
	}
	if !slices.Contains(k.names, text) {
		k.names = append(k.names, text)
	}
	k.bytes = append(k.bytes, 1, byte(slices.Index(k.names, text)))
}

// writeTime keeps how far off a time to come is. A delay outlasts every timeout, so a
// past time is either this very moment or long ago.
func (k *keyWriter) writeTime(t int64) {
	if k.writeFlag(t != 0); t != 0 {
		k.writeNumber(max(t-int64(k.now), -1))
	}
}

// writeTicket keeps only the order of those who wait.
func (k *keyWriter) writeTicket(ticket uint64) {
	for _, other := range k.tickets {
		k.writeFlag(other != 0 && other <= ticket)
	}
}

var (
	instantType = reflect.TypeFor[events.Instant]()
	timeType    = reflect.TypeFor[events.Time]()
	// Where an event stands in the stream only explains, and the bounds are the same in all of a search.
	unreadTypes = []reflect.Type{reflect.TypeFor[events.ID](), reflect.TypeFor[*smallFleet]()}
)

func (k *keyWriter) write(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		k.writeFlag(v.Bool())
	case reflect.Int, reflect.Int64:
		if t := v.Type(); t == instantType || t == timeType {
			k.writeTime(v.Int())
		} else {
			k.writeNumber(v.Int())
		}
	case reflect.Uint8:
		k.writeNumber(int64(v.Uint()))
	case reflect.Uint64:
		k.writeTicket(v.Uint())
	case reflect.String:
		k.writeText(v.String())
	case reflect.Pointer:
		if k.writeFlag(v.IsNil()); !v.IsNil() {
			k.write(v.Elem())
		}
	case reflect.Slice, reflect.Array:
		k.writeNumber(int64(v.Len()))
		for i := range v.Len() {
			k.write(v.Index(i))
		}
	case reflect.Map:
		if k.writeNumber(int64(v.Len())); v.Len() > 0 {
			template := v.Interface().(events.Template)
			for _, field := range slices.Sorted(maps.Keys(template)) {
				k.writeText(field)
				k.writeText(template[field])
			}
		}
	case reflect.Struct:
		for _, i := range fieldsRead(v.Type()) {
			k.write(v.Field(i))
		}
	default:
		panic(fmt.Sprintf("no key for a %v", v.Type()))
	}
}

var fieldsByType sync.Map

func fieldsRead(t reflect.Type) []int {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]int)
	}
	var read []int
	for i := range t.NumField() {
		if f := t.Field(i); !slices.Contains(unread, t.Name()+"."+f.Name) && !slices.Contains(unreadTypes, f.Type) {
			read = append(read, i)
		}
	}
	fieldsByType.Store(t, read)
	return read
}

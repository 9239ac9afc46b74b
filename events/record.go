package events

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// A Message is one entry of a fleet's event stream, as it was published.
type Message struct {
	Seq uint64 `json:"seq"`
	// At is the stream's timestamp.
	At Time `json:"at"`
	// Class is what follows "events." in the subject, whether valid or not.
	Class Class  `json:"class"`
	Data  []byte `json:"data"`
}

// RecordVersion is the newest version of the record format. It rises with the
// rules, so that an earlier release halts on a record that it would fold wrongly.
const RecordVersion = 2

// A Record is one run of messages and the decisions taken after it. Records
// form a chain, and state is the fold of their events and decisions.
type Record struct {
	V int `json:"v"`
	// Number counts from 1, and is the record's sequence number in the decision stream.
	Number uint64 `json:"number"`
	// Previous is the SHA-256 of the previous record's stored bytes.
	Previous []byte `json:"previous,omitempty"`
	// Rules is the version of the rules that decided.
	Rules int     `json:"rules"`
	Wall  Time    `json:"wall"`
	Now   Instant `json:"now"`
	// The run is the messages after After, up to Through. A timer's record has none.
	After   uint64 `json:"after"`
	Through uint64 `json:"through"`
	// Digest covers all messages up to Through.
	Digest []byte `json:"digest,omitempty"`
	// Backlog means more messages were waiting, so nothing was planned.
	Backlog   bool       `json:"backlog,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
	// Commands are finished bytes, so that any release relays them unchanged.
	// They take the numbers after CommandsBefore.
	CommandsBefore uint64     `json:"commandsBefore"`
	Commands       []Outgoing `json:"commands,omitempty"`
	// Unattended is the last message of the run that was stored before its engine began to lead.
	Unattended uint64 `json:"unattended,omitempty"`
	// LastTurn is set while planning is unfinished. It names the deployment or pool
	// that was planned for last, so that the next record begins with another.
	LastTurn string `json:"lastTurn,omitempty"`
}

// An Outgoing is an encoded Command with the tokens of its subject.
type Outgoing struct {
	Executor string       `json:"executor"`
	Kind     DecisionKind `json:"kind"`
	Data     []byte       `json:"data"`
}

// Digest extends a running digest with messages.
func Digest(digest []byte, messages []Message) []byte {
	h := sha256.New()
	var head []byte
	for _, m := range messages {
		head = append(head[:0], digest...)
		head = binary.BigEndian.AppendUint64(head, m.Seq)
		head = binary.AppendVarint(head, int64(m.At))
		head = binary.AppendUvarint(head, uint64(len(m.Class)))
		head = append(head, m.Class...)
		h.Reset()
		h.Write(head)
		h.Write(m.Data)
		digest = h.Sum(nil)
	}
	return digest
}

// DecodeRecord reads a record's stored bytes.
func DecodeRecord(data []byte) (*Record, error) {
	return decodeVersioned(data, "record", RecordVersion, func(r *Record) int { return r.V })
}

// DecodeCommand reads a command in either encoding.
func DecodeCommand(data []byte) (*Command, error) {
	return decodeVersioned(data, "command", FormatVersion, func(c *Command) int { return c.V })
}

func decodeVersioned[T any](data []byte, what string, newest int, version func(*T) int) (*T, error) {
	value := new(T)
	err := Unmarshal(data, value)
	if v := version(value); v > newest {
		return nil, fmt.Errorf("%s has format %d, and this release reads up to %d: upgrade foldout", what, v, newest)
	}
	if err != nil {
		return nil, fmt.Errorf("unreadable %s: %w", what, err)
	}
	if version(value) < 1 {
		return nil, fmt.Errorf("not a %s: it has no format version", what)
	}
	return value, nil
}

// Package incident owns the incident file: a stretch of a fleet's history that
// can be sent to someone and read with no server.
//
// A file is the line "foldout incident 1", a gzip stream of frames, and the
// SHA-256 of all that. A frame is a length, as an unsigned varint, and so many
// bytes. The first is the Header and the second the state before the first
// record. Then each record follows as it was committed, with a frame for each of
// its messages. The Header and the messages are msgpack.
package incident

import (
	"io"
	"os"

	"github.com/foldout-dev/foldout/events"
)

const (
	magic = "foldout incident "
	// format is the newest version of the file.
	format = 1
)

// A file may expand to expansionRatio times its size, or to expansionAllowed.
// Histories are full of hashes, and do not come near that.
const (
	expansionRatio   = 200
	expansionAllowed = 64 << 20
)

func expansionLimit(fileSize int64) int64 { return max(expansionAllowed, expansionRatio*fileSize) }

// A Scope is the part of a history that was asked for. The zero Scope is all of it.
type Scope struct {
	Deployment string      `json:"deployment,omitempty"`
	Since      events.Time `json:"since,omitempty"`
	Until      events.Time `json:"until,omitempty"`
}

// A Header says what a file holds.
type Header struct {
	Scope Scope `json:"scope"`
	// Present is the time that the file's answers are given as of.
	Present events.Time `json:"present"`
	Records uint64      `json:"records"`
	// Previous is the SHA-256 of the record before the first.
	Previous []byte `json:"previous,omitempty"`
	// Others are the deployments and pools outside the Scope that the file tells of.
	Others []string `json:"others,omitempty"`
}

// Is reports whether path is a file that begins like an incident file, whole or not.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(magic))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == magic
}

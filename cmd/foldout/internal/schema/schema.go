// Package schema holds the JSON Schema of specs, events and commands.
//
// It is generated from the types of package events, with their comments and constants, which a
// built program does not have. After a change there, run
//
//	go test ./cmd/foldout/internal/schema -update
package schema

import _ "embed" // for the schema

// JSON is the schema.
//
//go:embed foldout.schema.json
var JSON []byte

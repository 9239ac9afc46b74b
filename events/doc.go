// Package events owns everything foldout stores or sends: the events that
// publishers report, the decisions the engine takes, the commands subscribers
// receive and the records that tie them together.
//
// Every type has one shape, written as msgpack or as JSON under the same field
// names. The package does no I/O and reads no clock.
package events

// Package analysis owns the questions that take running today's rules on other
// input than a live fleet's: a recorded history, a dump, or a simulated future.
// Nothing here can publish a command.
//
// Each job has an internal package of its own, and this one only names them.
package analysis

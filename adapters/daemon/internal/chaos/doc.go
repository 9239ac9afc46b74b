// Package chaos holds the test that sets faults on three engines and a
// three-node NATS cluster, each a process of its own on loopback, and then
// checks the promise from the streams alone.
//
// By default it is a short run. For a long one:
//
//	go test ./adapters/daemon/internal/chaos -v -timeout 1h -faults 200 -seed 7
//
// The seed fixes the faults and their order, though not their timing.
package chaos

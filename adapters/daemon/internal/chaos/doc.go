// Package chaos holds the test that sets faults on three engines, a three-node
// NATS cluster and two workers, each a process of its own on loopback. It then
// checks the promise from the streams alone, and the floor, the ceiling, holds
// and pauses from the log that the workers' program keeps of its fake hosts.
//
// By default it is a short run. For a long one:
//
//	go test ./adapters/daemon/internal/chaos -v -timeout 1h -faults 200 -seed 7
//
// The seed fixes the faults and their order, though not their timing.
package chaos

// Package bench owns the benchmarks behind docs/reference/performance.md. Each measures a
// target beside its baseline in one run, and reports their ratio.
package bench

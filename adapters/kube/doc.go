// Package kube owns the translation from Kubernetes objects to events: Cluster
// API's clusters, control planes, deployments, pools, sets, machines and health
// checks, OpenShift's config pools and machine API, and nodes.
//
// [New] gives the value to decode an object into. A [Translator] follows a
// watch one change at a time, and a [Dump] takes a whole snapshot. Both apply
// the same rules. The package does no I/O.
package kube

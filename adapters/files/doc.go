// Package files owns what -f reads: foldout's specs and events, Kubernetes
// manifests and dumps, and recordings of Kubernetes watches, in the forms that
// people have them.
//
// [Load] reads one state of the world, and [ReadRecording] streams a history.
// What Kubernetes objects mean is left to package kube.
package files

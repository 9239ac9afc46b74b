// Package group owns the starting of a user's program so that it can be stopped with all its children.
package group

// Package access decides who may use which route and RPC.
package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rights is a set of things that a caller may do.
type Rights uint8

// The rights that a token can have. Every token has View.
const (
	View Rights = 1 << iota
	Moderate
	Publish
	Subscribe
	Connectors
	Schemas
	Topics

	Public Rights = 0
	Admin  Rights = 1<<8 - 1
)

var rightsByName = map[string]Rights{
	"view": View, "moderate": Moderate, "publish": Publish, "subscribe": Subscribe,
	"connectors": Connectors, "schemas": Schemas, "topics": Topics, "admin": Admin,
}

func (r Rights) has(wanted Rights) bool { return r&wanted == wanted }

// String names a single right.
func (r Rights) String() string {
	for name, right := range rightsByName {
		if right == r {
			return name
		}
	}
	return fmt.Sprintf("%08b", uint8(r))
}

func rightNames() string { return strings.Join(slices.Sorted(maps.Keys(rightsByName)), ", ") }

// Caller is the holder of a token or certificate.
type Caller struct {
	// Name is "user" or "group/user".
	Name   string
	Rights Rights
}

func (c Caller) lacks(right Rights) string {
	return fmt.Sprintf("%s lacks the right %q", c.Name, right)
}

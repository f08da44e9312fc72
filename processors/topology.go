package processors

import (
	"fmt"
	"strings"

	"hubbub/internal/topics"
)

// Topology describes the graphs that Hubbub runs, upstream first.
type Topology []node

type node struct {
	group           string
	inputs, outputs []string
	table           string
}

// Describe reads the topology off the graphs themselves.
func Describe(names topics.Names) Topology {
	var topology Topology
	for _, s := range describeStages(names) {
		topology = append(topology, s.node())
	}
	return append(topology, matchNode(names))
}

func (s stage) node() node {
	n := node{group: string(s.graph.Group()), inputs: s.inputs(), outputs: s.graph.OutputStreams().Topics(), table: s.table}
	if loop := s.graph.LoopStream(); loop != nil {
		n.outputs = append(n.outputs, loop.Topic())
	}
	return n
}

// Text lists each group with its topics.
func (t Topology) Text() string {
	var out strings.Builder
	for _, n := range t {
		fmt.Fprintf(&out, "%s\n  reads   %s\n", n.group, strings.Join(n.inputs, ", "))
		if n.table != "" {
			fmt.Fprintf(&out, "  keeps   %s\n", n.table)
		}
		fmt.Fprintf(&out, "  writes  %s\n", strings.Join(n.outputs, ", "))
	}
	return out.String()
}

// Mermaid draws the topology as a flowchart.
func (t Topology) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	ids := map[string]string{}
	// Names are kept out of the ids, where some of their characters have a meaning.
	shape := func(format, name string) string {
		drawn := fmt.Sprintf(format, name)
		if ids[drawn] == "" {
			ids[drawn] = fmt.Sprintf("n%d", len(ids)+1)
			fmt.Fprintf(&out, "  %s%s\n", ids[drawn], drawn)
		}
		return ids[drawn]
	}
	edge := func(from, to string) { fmt.Fprintf(&out, "  %s --> %s\n", from, to) }
	for _, n := range t {
		group := shape("([%q])", n.group)
		for _, topic := range n.inputs {
			edge(shape("[%q]", topic), group)
		}
		if n.table != "" {
			edge(group, shape("[(%q)]", n.table))
		}
		for _, topic := range n.outputs {
			edge(group, shape("[%q]", topic))
		}
	}
	return out.String()
}

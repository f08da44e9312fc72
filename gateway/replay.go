package gateway

import "net/http"

const maxReplays = 100

func (g *Gateway) serveTopic(_ http.ResponseWriter, _ *http.Request) error {
	return refusal(http.StatusNotImplemented, "topics cannot be replayed yet")
}

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
)

func TestOnlyCommittedOrdersArePaidAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	for run := 1; run <= 2; run++ {
		s := &settings{Roles: []string{"orders", "relay", "payments"}, DataDir: dir, TopicPrefix: "shop",
			Listen: testkit.FreeAddress(), PaymentsListen: testkit.FreeAddress()}
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- s.run(ctx) }()

		expect := func(status int, answer, method, url, body string) {
			testkit.Eventually(t, func() error {
				request, err := http.NewRequestWithContext(ctx, method, "http://"+url, strings.NewReader(body))
				require.NoError(t, err)
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					return err
				}
				defer response.Body.Close()
				if got, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(got), answer) {
					return fmt.Errorf("%s: %s", response.Status, got)
				}
				return nil
			})
		}
		expect(http.StatusUnprocessableEntity, "at most", "POST", s.Listen+"/orders", `{"item":"yacht","cents":999999}`)
		expect(http.StatusCreated, "again", "POST", s.Listen+"/orders", `{"id":"again","item":"cake","cents":1}`)
		expect(http.StatusCreated, "tea", "POST", s.Listen+"/orders", `{"item":"tea","cents":450}`)
		expect(http.StatusOK, fmt.Sprintf(`{"cents":%d,"payments":%d}`, 1+450*run, 1+run), "GET", s.PaymentsListen+"/payments", "")
		stop()
		require.NoError(t, <-ended)
	}
}

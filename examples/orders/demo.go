package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/objectid/objectid/byid"
)

// A demoClient prints each request and its reply. After an error it does nothing.
type demoClient struct {
	base string
	out  io.Writer
	err  error
}

// demo uses the service at base as a client would.
func demo(ctx context.Context, base string, out io.Writer) error {
	c := &demoClient{base: base, out: out}
	today := time.Now().In(shopZone)

	var created order
	for i, item := range []string{"teapot", "kettle", "cup"} {
		body := fmt.Sprintf(`{"item":%q,"quantity":%d}`, item, i+1)
		c.decode(c.call(ctx, http.MethodPost, "/orders", body, http.StatusCreated), &created)
	}
	c.call(ctx, http.MethodGet, "/orders/"+created.ID.String(), "", http.StatusOK)

	query := "/orders?from=" + today.Format(time.DateOnly) + "&to=" + today.AddDate(0, 0, 1).Format(time.DateOnly) + "&limit=2"
	var first, second page
	c.decode(c.call(ctx, http.MethodGet, query, "", http.StatusOK), &first)
	c.decode(c.call(ctx, http.MethodGet, query+"&after="+first.Next, "", http.StatusOK), &second)
	c.call(ctx, http.MethodGet, query+"&before="+second.Previous, "", http.StatusOK)
	c.call(ctx, http.MethodGet, "/orders?order=newest&limit=1", "", http.StatusOK)
	c.decode(c.call(ctx, http.MethodGet, "/orders?sort=item&limit=2", "", http.StatusOK), &first)
	c.call(ctx, http.MethodGet, "/orders?sort=item&limit=2&after="+first.Next, "", http.StatusOK)

	var feed byid.Feed[order]
	c.decode(c.call(ctx, http.MethodGet, "/orders/feed", "", http.StatusOK), &feed)
	c.call(ctx, http.MethodPost, "/orders", `{"item":"saucer","quantity":4}`, http.StatusCreated)
	c.call(ctx, http.MethodGet, "/orders/feed?cursor="+feed.Next, "", http.StatusOK)

	c.awaitSales(ctx, 1+2+3+4)
	c.call(ctx, http.MethodGet, "/sales", "", http.StatusOK)

	c.call(ctx, http.MethodGet, "/orders/hello-world!", "", http.StatusBadRequest)
	c.call(ctx, http.MethodGet, "/orders?from=yesterday", "", http.StatusBadRequest)
	return c.err
}

// awaitSales waits, without printing, until the job has counted so many items.
func (c *demoClient) awaitSales(ctx context.Context, want int) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for sold := (sales{}); c.err == nil && sold.Items < want; time.Sleep(10 * time.Millisecond) {
		var reply []byte
		_, reply, c.err = send(ctx, http.MethodGet, c.base+"/sales", "")
		c.decode(reply, &sold)
	}
}

func (c *demoClient) call(ctx context.Context, method, path, body string, want int) (reply []byte) {
	if c.err != nil {
		return nil
	}
	var status int
	if status, reply, c.err = send(ctx, method, c.base+path, body); c.err != nil {
		return nil
	}
	request := strings.TrimSpace(method + " " + path + " " + body)
	if _, c.err = fmt.Fprintf(c.out, "%s\n%d %s\n", request, status, reply); status != want {
		c.err = fmt.Errorf("%s: status %d, want %d", request, status, want)
	}
	return reply
}

func (c *demoClient) decode(reply []byte, v any) {
	if c.err == nil {
		c.err = json.Unmarshal(reply, v)
	}
}

func send(ctx context.Context, method, url, body string) (status int, reply []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	reply, err = io.ReadAll(resp.Body)
	return resp.StatusCode, reply, err
}

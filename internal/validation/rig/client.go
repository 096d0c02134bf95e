package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const clientTimeout = 120 * time.Second

// client sends requests to the rig's Puma or HAProxy. With keepAlive it reuses the most
// recently idle connection and opens one only when all are busy. It dials by
// hand because http.Transport gives a waiting request whichever connection
// frees first, which would move the queue from Puma into the client.
type client struct {
	network, address string
	keepAlive        bool
	opened           atomic.Int64

	mu   sync.Mutex
	idle []net.Conn
}

// getBody returns the response body of one request, or "" if the request failed.
func (c *client) getBody(path string) string {
	deadline := time.Now().Add(clientTimeout)
	for conn := c.takeIdle(); conn != nil; conn = c.takeIdle() {
		// Puma may have closed a connection while it was idle.
		if body := c.sendRequest(conn, path, deadline); body != "" || time.Now().After(deadline) {
			return body
		}
	}
	conn, err := net.DialTimeout(c.network, c.address, clientTimeout)
	if err != nil {
		return ""
	}
	c.opened.Add(1)
	return c.sendRequest(conn, path, deadline)
}

func (c *client) takeIdle() net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		return nil
	}
	conn := c.idle[last]
	c.idle = c.idle[:last]
	return conn
}

// sendRequest sends one request on conn, then closes conn or keeps it for reuse.
func (c *client) sendRequest(conn net.Conn, path string, deadline time.Time) string {
	header := "close"
	if c.keepAlive {
		header = "keep-alive"
	}
	conn.SetDeadline(deadline)
	fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: %s\r\n\r\n", path, header)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(resp.Body)
	}
	if err != nil {
		conn.Close()
		return ""
	}
	if c.keepAlive && !resp.Close {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.idle = append(c.idle, conn)
	} else {
		conn.Close()
	}
	return string(body)
}

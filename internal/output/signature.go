package output

import (
	"bytes"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Signatures identify ecssim's files where no manifest lists them: in a directory
// that was copied without its hidden files, as CI artifacts are, and among shards,
// whose processes cannot share a manifest.
var (
	htmlSignature  = regexp.MustCompile(`(?s)^<!doctype html>.*default-src 'none'.*<title>(ecssim|Backtest of) `)
	csvSignature   = regexp.MustCompile(`^variant,service,time,at_s,seconds,requests,`)
	svgSignature   = regexp.MustCompile(`(?s)Plotinum VG -->\n<svg width="([\d.]+)pt" height="([\d.]+)pt".*font-family:Liberation Sans,Arial,sans-serif`)
	shardSignature = regexp.MustCompile(`^\{[^\n]*"[0-9a-f]{64}"`) // the search's fingerprint
)

// hasReportSignature reports whether the file at path starts as a report's file of its type does.
func hasReportSignature(path string) bool {
	prefix := readPrefix(path)
	switch filepath.Ext(path) {
	case ".html":
		return htmlSignature.Match(prefix)
	case ".csv":
		return csvSignature.Match(prefix)
	case ".svg":
		return svgSignature.Match(prefix)
	}
	// A PNG holds no text, but has the aspect ratio of the SVG beside it, within a pixel.
	svgSize := svgSignature.FindSubmatch(readPrefix(strings.TrimSuffix(path, ".png") + ".svg"))
	image, err := png.DecodeConfig(bytes.NewReader(prefix))
	if err != nil || svgSize == nil {
		return false
	}
	width, _ := strconv.ParseFloat(string(svgSize[1]), 64)
	height, _ := strconv.ParseFloat(string(svgSize[2]), 64)
	return math.Abs(float64(image.Width)*height/width-float64(image.Height)) < 1.5
}

func isShardFile(path string) bool {
	hasShardName, _ := filepath.Match("shard-*-of-*.json", filepath.Base(path))
	return hasShardName && shardSignature.Match(readPrefix(path))
}

// readPrefix returns the bytes that hold a signature, or nil if the file cannot be read.
func readPrefix(path string) []byte {
	const prefixBytes = 2048
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	prefix, _ := io.ReadAll(io.LimitReader(file, prefixBytes))
	return prefix
}

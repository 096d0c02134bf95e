package tune

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxShards    = 10_000 // the largest array job of AWS Batch
	maxShardSize = 512 << 20
	shardPattern = "shard-*-of-*.json"
)

// Share is one of Count equal parts of the candidates. Number is from 1 to Count; 0 is
// equivalent to Count, because job schedulers count from 0.
type Share struct{ Number, Count int }

// NewShare validates number and count.
func NewShare(number, count int) (Share, error) {
	if count < 1 || count > maxShards || number < 0 || number > count {
		return Share{}, fmt.Errorf("there is no shard %d/%d; I/N needs N from 1 to %d, and I from 1 to N or from 0 to N-1",
			number, count, maxShards)
	}
	return Share{number, count}, nil
}

func (s Share) getIndex() int { return s.Number % s.Count }

func (s Share) String() string {
	if s.getIndex() == 0 {
		return fmt.Sprintf("%d/%[1]d (also written 0/%[1]d)", s.Count)
	}
	return fmt.Sprintf("%d/%d", s.Number, s.Count)
}

// FormatFileName returns the name of the share's result file.
func (s Share) FormatFileName() string { return fmt.Sprintf("shard-%d-of-%d.json", s.Number, s.Count) }

// Shard is the content of one share's result file.
type Shard struct {
	Fingerprint string // see computeFingerprint
	Share
	Estimates map[int]estimate
	Runs      []shardRun
}

// Write writes the result file.
func (s Shard) Write(w io.Writer) error { return json.NewEncoder(w).Encode(s) }

type shardRun struct {
	trialKey
	outcome
}

// computeFingerprint returns a hash of everything that determines a trial's outcome, including the version of ecssim.
func (p *Plan) computeFingerprint(version string) string {
	hash := sha256.New()
	// The Config is hashed rather than the file, so the order of settings and the directory do not matter.
	cfg := &p.Baseline.Config
	json.NewEncoder(hash).Encode([]any{version, p.Headroom, p.Stresses, p.space, cfg.Start, cfg.Duration, cfg.Seed,
		cfg.Services, cfg.Database, cfg.Cluster, cfg.Dependencies, cfg.Events})
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// RunShard screens and searches one share of the candidates.
func (p *Plan) RunShard(ctx context.Context, share Share, version string) (Shard, error) {
	s := newSession(p)
	if err := s.screenCandidates(ctx, share); err != nil {
		return Shard{}, err
	}
	if _, err := s.findWinner(ctx); err != nil {
		return Shard{}, err
	}
	shard := Shard{Fingerprint: p.computeFingerprint(version), Share: share, Estimates: s.estimates}
	compareKeys := func(a, b trialKey) int {
		return cmp.Or(cmp.Compare(a.Candidate, b.Candidate), cmp.Compare(a.SeedIndex, b.SeedIndex), cmp.Compare(a.Stress, b.Stress))
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.outcomes), compareKeys) {
		if result := s.outcomes[key]; result.stressed == nil { // which the file cannot hold
			shard.Runs = append(shard.Runs, shardRun{key, result})
		}
	}
	return shard, nil
}

func (s *session) mergeShard(shard Shard) {
	maps.Copy(s.estimates, shard.Estimates)
	for _, run := range shard.Runs {
		s.outcomes[run.trialKey] = run.outcome
	}
}

// ReadShards reads result files, or directories of them, and validates that they
// hold each share of this search exactly once.
func (p *Plan) ReadShards(paths []string, version string) ([]Shard, error) {
	files, err := listShardFiles(paths)
	if err != nil {
		return nil, err
	}
	var shards []Shard
	var errs []error
	fingerprint, firstFile, fileByIndex := p.computeFingerprint(version), "", map[int]string{}
	for _, file := range files {
		shard, err := readShard(file)
		switch {
		case err != nil:
		case shard.Fingerprint != fingerprint:
			err = fmt.Errorf("shard %s: fingerprint %.6s does not match %.6s; use the same scenario, traffic, flags and version for every shard and --merge",
				shard.Share, shard.Fingerprint, fingerprint)
		case !p.isValidShard(shard):
			err = fmt.Errorf("shard %s is corrupt; run it again", shard.Share)
		case len(shards) > 0 && shard.Count != shards[0].Count:
			err = fmt.Errorf("shard %s: %s is one of %d shards; use the files of one shard count", shard.Share, firstFile, shards[0].Count)
		case fileByIndex[shard.getIndex()] != "":
			err = fmt.Errorf("shard %s is repeated: %s has it too; give it once", shard.Share, fileByIndex[shard.getIndex()])
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", file, err))
			continue
		}
		shards = append(shards, shard)
		firstFile = cmp.Or(firstFile, file)
		fileByIndex[shard.getIndex()] = file
	}
	if len(shards) > 0 {
		var missing []string
		for n, count := 1, shards[0].Count; n <= count; n++ {
			if share := (Share{n, count}); fileByIndex[share.getIndex()] == "" {
				missing = append(missing, share.String())
			}
		}
		if missing != nil {
			errs = append(errs, fmt.Errorf("missing shard %s; run what is missing with --shard, and merge again",
				strings.Join(missing, ", ")))
		}
	}
	return shards, errors.Join(errs...)
}

func listShardFiles(paths []string) (files []string, _ error) {
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			files = append(files, path) // readShard reports the error
			continue
		}
		before := len(files)
		for _, entry := range entries {
			if ok, _ := filepath.Match(shardPattern, entry.Name()); ok {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s: has no %s; name the directory that --shard wrote to", path, shardPattern)
		}
	}
	return files, nil
}

func readShard(path string) (shard Shard, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return shard, fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	defer file.Close()
	err = json.NewDecoder(io.LimitReader(file, maxShardSize)).Decode(&shard)
	if _, invalid := NewShare(shard.Number, shard.Count); err != nil || invalid != nil {
		return shard, errors.New("is not a complete result file of tune --shard")
	}
	return shard, nil
}

// isValidShard reports whether a shard has an estimate for each of its candidates, and no service index out of range.
func (p *Plan) isValidShard(shard Shard) bool {
	n := 0
	for i := shard.getIndex(); i < p.space.countCandidates(); i += shard.Count {
		if estimate, ok := shard.Estimates[i]; !ok || !estimate.Peaks.isValid(&p.Baseline.Config) {
			return false
		}
		n++
	}
	return n == len(shard.Estimates) && !slices.ContainsFunc(shard.Runs, func(r shardRun) bool {
		m := r.Miss
		return m != nil && (m.Service < 0 || m.Service >= len(p.Baseline.Config.Services))
	})
}

# Sourced by the recording scripts. It builds the rig, starts PostgreSQL and writes versions.txt,
# all in a temporary directory that it enters. On exit it stops the processes in server_pids.
rig=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
pg_bin=${PG_BIN:-$(pg_config --bindir)}
export RIG_PG_PORT=${RIG_PG_PORT:-15432}
tmp=$(mktemp -d)
server_pids=()

stop_servers() {
  for pid in "${server_pids[@]}"; do
    kill "$pid" || continue
    # A graceful shutdown can hang, so it gets 5 s.
    timeout 5 tail --pid "$pid" -s 0.1 -f /dev/null || kill -KILL $(pgrep -P "$pid") "$pid" || true
  done
  rm -rf "$tmp"
}
trap stop_servers EXIT

# wait_for_log LOG TEXT COUNT waits up to 30 s for COUNT lines containing TEXT.
wait_for_log() {
  for _ in $(seq 150); do
    [ "$(grep -c "$2" "$1")" -ge "$3" ] && return
    sleep 0.2
  done
  cat "$1" >&2
  exit 1
}

go build -C "$rig" -buildvcs=false -o "$tmp/rig" .
cp "$rig"/{Gemfile,app.rb,config.ru,launcher.rb} "$tmp"
cd "$tmp"
bundle lock --local >bundle.log

# PostgreSQL refuses to run as root.
as_postgres=()
if [ "$(id -u)" -eq 0 ]; then
  as_postgres=(setpriv --reuid postgres --regid postgres --clear-groups)
  chown postgres .
fi
touch pg.log
"${as_postgres[@]}" "$pg_bin/initdb" -D pg -U rig -A trust --locale C --no-sync >initdb.log
"${as_postgres[@]}" "$pg_bin/postgres" -D pg -h 127.0.0.1 -p "$RIG_PG_PORT" -k '' \
  -c autovacuum=off -c fsync=off -c max_connections=500 >pg.log 2>&1 &
postgres_pid=$!
server_pids=("$postgres_pid")
wait_for_log pg.log 'ready to accept connections' 1

bundle exec ruby -e 'puts "versions: ruby #{RUBY_VERSION}, " +
  %w[puma activerecord pg].map { |name| "#{name} #{Gem.loaded_specs.fetch(name).version}" }.join(", ")' >versions.txt
"$pg_bin/postgres" --version | cut -d ' ' -f 2,3 | tr -d '()' >>versions.txt

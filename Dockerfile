# ecssim needs nothing at run time: its fonts, time zones and examples are built in.
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /ecssim ./cmd/ecssim

FROM scratch
COPY --from=build /ecssim /ecssim
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["/ecssim"]

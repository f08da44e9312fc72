FROM docker.io/library/node:20.20.2-slim AS page
WORKDIR /page
COPY web/wordcloud/package.json web/wordcloud/package-lock.json web/wordcloud/.npmrc ./
RUN npm ci --no-audit --no-fund
COPY web/wordcloud ./
RUN npm run build

FROM docker.io/library/golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=page /page/embedded/build web/wordcloud/embedded/build
ARG VERSION=development
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /image/usr/local/bin/hubbub ./cmd/hubbub \
 && go run ./internal/release notices >/image/NOTICES.txt && cp LICENSE /image/ \
 && mkdir -m 1777 /image/data /image/tmp \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt

# Any user id works: the binary is static, and looks no user up.
FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin HUBBUB_DATA_DIR=/data HUBBUB_LISTEN=:8080 HUBBUB_GRPC_LISTEN=:50051
USER 65532:0
VOLUME /data
EXPOSE 8080 50051
ENTRYPOINT ["hubbub"]
CMD ["run"]

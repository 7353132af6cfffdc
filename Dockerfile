# The CLI with Pulumi, for CI systems other than GitHub Actions.
ARG GO_IMAGE=docker.io/library/golang:1.26
# Any image with a shell and CA certificates will do. "stackhand stacks" also needs git.
ARG BASE_IMAGE=docker.io/library/buildpack-deps:bookworm-scm

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
ARG VERSION=dev
WORKDIR /src
COPY go.mod go.sum main.go ./
COPY internal internal
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -tags grpcnotrace -ldflags "-s -w -X main.version=$VERSION" -o /stackhand .

FROM $BASE_IMAGE
ARG PULUMI_VERSION=3.277.0
ARG PULUMI_MIRROR=
COPY --from=build /stackhand /usr/local/bin/stackhand
# Pulumi looks its user up by id, so the id needs an entry.
RUN RUNNER_TOOL_CACHE=/opt/tools stackhand install --pulumi-version "$PULUMI_VERSION" --pulumi-mirror="$PULUMI_MIRROR" \
    && ln -s /opt/tools/pulumi/*/*/ /opt/pulumi \
    && echo 'stackhand:x:10001:10001::/home/stackhand:/bin/sh' >>/etc/passwd \
    && mkdir -p /home/stackhand /workspace \
    && chown 10001:10001 /home/stackhand /workspace
ENV PATH=/opt/pulumi:$PATH HOME=/home/stackhand
USER 10001:10001
WORKDIR /workspace
ENTRYPOINT ["stackhand"]

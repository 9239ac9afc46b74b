# The program of a release archive, and nothing else. `task image` builds both.
FROM scratch AS release
ADD dist/foldout_*_linux_*.tar.gz /

FROM scratch
COPY --from=release /*/foldout /usr/local/bin/foldout
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["foldout"]

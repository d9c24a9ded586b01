FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/lowtide && /opt/lowtide/bin/pip install --no-cache-dir "/source[cluster,apprise]"

FROM python:3.11-slim
COPY --from=build /opt/lowtide /opt/lowtide
RUN useradd --create-home --uid 1000 lowtide && install -d -m 700 -o lowtide /data
USER lowtide
# LOWTIDE_DATA also lets `docker exec CONTAINER lowtide status` find the server.
ENV PATH=/opt/lowtide/bin:$PATH LOWTIDE_DATA=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8740
HEALTHCHECK --start-period=60s CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8740/healthz', timeout=5)"]
ENTRYPOINT ["lowtide"]
CMD ["serve", "--host", "0.0.0.0"]

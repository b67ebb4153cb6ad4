FROM python:3.13-slim
RUN useradd --create-home --uid 1000 memoryportal && install -d -o memoryportal /data
COPY pyproject.toml README.md LICENSE /src/
COPY memoryportal /src/memoryportal
COPY templates /src/templates
COPY static /src/static
COPY locale /src/locale
RUN pip install --no-cache-dir "/src[mcp,semantic]"
USER memoryportal
ENV MEMORYPORTAL_HOME=/data MEMORYPORTAL_CACHE=/data/cache HF_HOME=/data/models
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["memoryportal"]
CMD ["serve", "--host", "0.0.0.0"]

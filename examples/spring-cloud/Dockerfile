FROM docker.io/library/maven:3.9-eclipse-temurin-17 AS build
WORKDIR /src
COPY . .
RUN mvn --batch-mode --quiet package

# One image holds both applications. Its argument names the one to run.
FROM docker.io/library/eclipse-temurin:17-jre
WORKDIR /app
COPY --from=build /src/provider/target/provider.jar /src/consumer/target/consumer.jar ./
USER 65532:65532
EXPOSE 8080
# The Nacos SDK writes its logs and snapshots under the home folder.
ENTRYPOINT ["java", "-Duser.home=/tmp", "-jar"]
CMD ["provider.jar"]

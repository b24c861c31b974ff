<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>guarded-kernel</artifactId>
  <version>1</version>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <junit.version>5.9.3</junit.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-databind</artifactId><version>2.12.7.2</version></dependency>
      <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-core</artifactId><version>2.12.7</version></dependency>
      <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-annotations</artifactId><version>2.12.7</version></dependency>
      <dependency><groupId>org.ejml</groupId><artifactId>ejml-ddense</artifactId><version>0.41</version></dependency>
      <dependency><groupId>org.ejml</groupId><artifactId>ejml-fdense</artifactId><version>0.41</version></dependency>
      <dependency><groupId>org.ejml</groupId><artifactId>ejml-core</artifactId><version>0.41</version></dependency>
      <dependency><groupId>org.hamcrest</groupId><artifactId>hamcrest</artifactId><version>2.2</version></dependency>
      <dependency><groupId>org.tomlj</groupId><artifactId>tomlj</artifactId><version>1.0.0</version></dependency>
      <dependency><groupId>org.antlr</groupId><artifactId>antlr4-runtime</artifactId><version>4.7.2</version></dependency>
      <dependency><groupId>org.apache.commons</groupId><artifactId>commons-csv</artifactId><version>1.8</version></dependency>
      <dependency><groupId>org.apache.commons</groupId><artifactId>commons-text</artifactId><version>1.6</version></dependency>
      <dependency><groupId>org.apache.commons</groupId><artifactId>commons-lang3</artifactId><version>3.8.1</version></dependency>
      <dependency><groupId>org.apache.commons</groupId><artifactId>commons-numbers-core</artifactId><version>1.1</version></dependency>
      <dependency><groupId>org.apache.commons</groupId><artifactId>commons-numbers-gamma</artifactId><version>1.1</version></dependency>
      <dependency><groupId>org.apache.commons</groupId><artifactId>commons-statistics-distribution</artifactId><version>1.0</version></dependency>
      <dependency><groupId>com.samskivert</groupId><artifactId>jmustache</artifactId><version>1.15</version></dependency>
      <dependency><groupId>org.opentest4j</groupId><artifactId>opentest4j</artifactId><version>1.2.0</version></dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>dev.gemmguard</groupId>
      <artifactId>gemmguard</artifactId>
      <version>0.1.0</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>${junit.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- Maven 3.8's own defaults predate Java 17 and JUnit 5. -->
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.6.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <version>3.6.1</version>
        <executions>
          <execution><goals><goal>integration-test</goal><goal>verify</goal></goals></execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
